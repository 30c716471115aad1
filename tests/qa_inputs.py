"""Recordings as users really have them."""

import json
import os
import tarfile

import numpy as np
import pytest
import sigmf

from air import Air, add_fcs
from helpers import (
    MONITOR,
    PATIENCE_S,
    assert_refused,
    logged,
    monitor,
    monitor_here,
    only,
    run,
    running,
    wait_until,
)

RAW = ("--sample-rate", "10e6", "--center-freq", "2441e6")
START_S = 1_722_340_800.25


@pytest.fixture(scope="module")
def air():
    made = Air(0.012, 10e6, 2441e6, noise_rms=0.02)
    for n in range(3):
        made.frame(0.001 + 0.004 * n, 18, 32)
    return made


def write(folder, data, datatype="cf32_le", captures=({},), **header):
    captures = [{"sample_start": 0, "frequency": 2441e6} | capture for capture in captures]
    header = {"datatype": datatype, "version": "1.2.5", "sample_rate": 10e6} | header
    core = [
        {f"core:{k}": v for k, v in part.items() if v is not None} for part in (header, *captures)
    ]
    (folder / "x.sigmf-meta").write_text(
        json.dumps({"global": core[0], "captures": core[1:], "annotations": []})
    )
    (folder / header.get("dataset", "x.sigmf-data")).write_bytes(bytes(data))
    return folder / "x.sigmf-meta"


def events_of(path, *options):
    log = path.parent / "events.jsonl"
    log.unlink(missing_ok=True)
    monitor_here(path, *options, f"--jsonl={log}", "--view=none")
    return logged(log)


def assert_gives(air, events):
    assert [frame["psdu"] for frame in only(events, "frame")] == [
        psdu.hex() for _, psdu in air.sent
    ]


def encode(air, datatype):
    kind, _, order = datatype[1:].partition("_")
    dtype = np.dtype(f"{'>' if order == 'be' else '<'}{kind[0]}{int(kind[1:]) // 8}")
    parts = air.samples.view(np.float32).astype(float)
    if dtype.kind != "f":
        half = 2.0 ** (8 * dtype.itemsize - 1)
        parts = np.floor(parts * half + (half if dtype.kind == "u" else 0.5))
    return parts.astype(dtype).tobytes()


@pytest.mark.parametrize(
    "datatype",
    [
        "ci8",
        "cu8",
        *(f"c{t}_{o}" for t in ("f32", "f64", "i32", "i16", "u32", "u16") for o in ("le", "be")),
    ],
)
def test_every_complex_datatype(air, tmp_path, datatype):
    assert_gives(air, events_of(write(tmp_path, encode(air, datatype), datatype)))


@pytest.mark.parametrize("name", ["x.sigmf-meta", "x.sigmf-data", "x"])
def test_either_file_of_the_pair_or_neither(air, tmp_path, name):
    meta = write(tmp_path, air.samples.data)
    meta.write_text("\ufeff" + meta.read_text())
    assert_gives(air, events_of(tmp_path / name))


@pytest.mark.parametrize("compression", [None, "gz", "xz", "zip"])
def test_archives(air, tmp_path, compression):
    made = sigmf.fromfile(str(write(tmp_path, air.samples.data))).archive(
        str(tmp_path / "y"), compression=compression
    )
    assert_gives(air, events_of(tmp_path / str(made)))


@pytest.mark.parametrize("scale", [1e-30, 1e-9, 1e-5, 32768, 2**31, 1e30])
def test_floats_at_any_scale(air, tmp_path, scale):
    assert_gives(air, events_of(write(tmp_path, (air.samples * np.float32(scale)).data)))


def test_nan_and_infinity_even_within_a_frame(air, tmp_path):
    samples = air.samples.copy()
    samples[[0, 500, 12_000, 53_000, 70_000]] = np.nan, np.inf, np.nan, -np.inf, 3e38
    assert_gives(air, events_of(write(tmp_path, samples.data)))


@pytest.mark.parametrize("size", [0, 3, 8, 5001])
def test_empty_and_tiny_files(tmp_path, size):
    (summary,) = events_of(write(tmp_path, bytes(size)))
    assert (summary["samples"], summary["receivers"][0]["health"]) == (size // 8, "no_samples")


def test_a_file_cut_mid_sample(air, tmp_path):
    assert_gives(air, events_of(write(tmp_path, air.samples.tobytes()[:-3])))


def test_headers_and_footers_in_a_file_of_another_name(air, tmp_path):
    raw = air.samples.tobytes()
    data = b"head!" + raw[:320_000] + b"mid" + raw[320_000:] + b"\x7f" * 99
    captures = [{"header_bytes": 5}, {"sample_start": 40_000, "header_bytes": 3}]
    events = events_of(write(tmp_path, data, captures=captures, dataset="x.dat", trailing_bytes=99))
    assert_gives(air, events)
    assert (events[-1]["samples"], events[-1]["gaps"]) == (120_000, 0)


def test_captures_with_a_gap_and_a_retune(air, tmp_path):
    captures = [
        {"datetime": "2024-07-30T12:00:00.25Z", "global_index": 0},
        {"sample_start": 40_000, "global_index": 10_040_000},
        {"sample_start": 80_000, "frequency": 2476e6, "datetime": "2024-07-30T12:01:00.250000000Z"},
    ]
    events = events_of(write(tmp_path, air.samples.data, captures=captures))
    frames = only(events, "frame")
    assert [(f["channel"], f["sample"]) for f in frames] == [
        (18, 10_000),
        (18, 50_000),
        (25, 90_000),
    ]
    assert [f["time"] - START_S for f in frames] == pytest.approx([0.001, 1.005, 60.001], abs=1e-6)
    assert (events[-1]["gaps"], events[-1]["retunes"]) == (2, 1)


def test_standard_input_in_odd_pieces(air, tmp_path):
    (tmp_path / "raw").write_bytes(encode(air, "ci16_le"))
    piped = ["sh", "-c", f'dd if={tmp_path}/raw bs=1237 status=none | "$@"', "-", *MONITOR]
    done = run(piped, "-", "--format", "ci16", *RAW, "--jsonl", "-")
    assert [json.loads(line) for line in done.stdout.splitlines()] == monitor(
        tmp_path / "raw", "--format", "ci16", *RAW
    )
    assert done.stdout.count('"frame"') == 3


@pytest.mark.parametrize(
    ("stored", "stated"), [("ci16", "cf32"), ("cf32", "ci16"), ("cu8", "ci16"), ("ci8", "cf32")]
)
def test_a_wrong_format_gets_a_hint(air, tmp_path, stored, stated):
    (tmp_path / "raw").write_bytes(encode(air, f"{stored}_le"))
    done = run(MONITOR, tmp_path / "raw", "--format", stated, *RAW)
    assert f"try --format {stored}" in done.stderr


def test_with_no_frames_the_summary_says_why(air, tmp_path):
    noise, damaged = Air(0.012, 10e6, 2441e6), Air(0.012, 10e6, 2441e6)
    damaged.frame(0.002, 18, psdu=add_fcs(b"abcdef")[::-1])
    mirrored = Air(0.012, 10e6, 2440e6)
    mirrored.frame(0.002, 18)
    cases = {
        "noise_only": (noise.samples, 2441e6),
        "no_samples": (noise.samples * 0, 2441e6),
        "clipping": (np.clip(noise.samples.view("f4"), -3e-4, 3e-4), 2441e6),
        "bad_fcs": (damaged.samples, 2441e6),
        "swapped_iq": (1j * mirrored.samples.conj(), 2440e6),
    }
    for state, (samples, center_hz) in cases.items():
        (summary,) = events_of(write(tmp_path, samples.data, captures=[{"frequency": center_hz}]))
        assert summary["receivers"][0]["health"] == state


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sample_rate": None}, "--sample-rate"),
        ({"sample_rate": 1e6}, "2 to 125 MS/s"),
        ({"sample_rate": "fast"}, "cannot be read"),
        ({"datatype": "rf32_le"}, "is real"),
        ({"datatype": None}, "core:datatype"),
        ({"num_channels": 2}, "several inputs"),
        ({"captures": [{"frequency": None}]}, "--center-freq"),
        ({"captures": [{"frequency": 915e6}]}, "holds no whole"),
        ({"dataset": "../elsewhere"}, "beside the metadata"),
    ],
)
def test_unusable_metadata_gets_one_line(tmp_path, changes, cause):
    (tmp_path / "in").mkdir()
    assert_refused(run(MONITOR, write(tmp_path / "in", bytes(80), **changes)), cause)


def test_missing_and_broken_files_get_one_line(tmp_path):
    assert_refused(run(MONITOR, tmp_path / "absent.sigmf-meta"), "No such file")
    meta = write(tmp_path, bytes(80))
    (tmp_path / "x.sigmf-data").rename(tmp_path / "raw")
    assert_refused(run(MONITOR, meta), "x.sigmf-data: No such file")
    assert_refused(run(MONITOR, tmp_path / "raw"), "--format")
    assert_refused(run(MONITOR, tmp_path / "raw", "--format=ci16"), "--sample-rate")
    meta.write_text("{")
    assert_refused(run(MONITOR, meta), "cannot be read")
    tarfile.open(tmp_path / "empty.sigmf", "w").close()
    assert_refused(run(MONITOR, tmp_path / "empty.sigmf"), "0 recordings")


@pytest.mark.parametrize("count", [15_001, 120_000, 1_500_000])
def test_a_repeated_file_is_heard_across_its_joint(air, tmp_path, count):
    """The lengths are under the detector's history, over it, and over one mapped window."""
    period = np.resize(air.samples[5_000:], count)
    np.roll(period, -8_000).astype("<c8").tofile(tmp_path / "once.cf32")
    np.tile(np.fromfile(tmp_path / "once.cf32", "<c8"), 5).tofile(tmp_path / "five.cf32")

    def heard(events):
        frames = only(events, "frame")
        return [(f["sample"], f["psdu"]) for f in frames if f["sample"] < 4 * count]

    log = tmp_path / "log"
    with running(*MONITOR, tmp_path / "once.cf32", *RAW, "--repeat", "--jsonl", log):
        wait_until(lambda: any(f["sample"] > 4 * count for f in only(logged(log), "frame")))
    assert heard(logged(log)) == heard(monitor(tmp_path / "five.cf32", *RAW))
    assert count - 3_000 == pytest.approx(
        next(sample for sample, _ in heard(logged(log)) if sample > count - 4_000), abs=10
    )


@pytest.mark.parametrize("cut", ["all", "one sample"])
def test_a_file_that_is_cut_short_while_it_plays_ends_the_run_with_one_line(air, tmp_path, cut):
    path, log = tmp_path / "x.cf32", tmp_path / "log"
    air.samples.astype("<c8").tofile(path)
    with running(*MONITOR, path, *RAW, "--repeat", "--paced", "--jsonl", log) as process:
        wait_until(lambda: only(logged(log), "frame"))
        os.truncate(path, 0 if cut == "all" else path.stat().st_size - 8)
        errors = process.communicate(timeout=PATIENCE_S)[1]
    assert process.returncode == 1
    assert "cut short" in errors.splitlines()[-1]
    assert logged(log)[-1]["frames"] == len(only(logged(log), "frame"))
