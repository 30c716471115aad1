"""Recordings as other SDR tools save them."""

import gzip
import hashlib
import struct
import tarfile
from fractions import Fraction

import h5py
import numpy as np
import pytest
import soundfile
from gnuradio import blocks, gr
from hypothesis import given
from hypothesis import strategies as st
from qa_inputs import write
from scipy import io, signal

from air import Air
from gnuradio.rff.recordings import conversions
from gnuradio.rff.recordings.names import stated_by_name
from helpers import MONITOR, SHARED, assert_refused, logged, monitor_here, only, rff, run

RATE, CENTER = ("--sample-rate=4e6",), ("--center-freq=2425e6",)
CASES = SHARED / "cases"


@pytest.fixture(scope="module")
def air():
    made = Air(0.012, 4e6, 2425e6, noise_rms=0.005)
    for n in range(3):
        made.frame(0.001 + 0.004 * n, 15, 32)
    return made


def frames_of(folder, path, *options):
    log = folder / "events.jsonl"
    log.unlink(missing_ok=True)
    monitor_here(path, *options, f"--jsonl={log}", "--view=none")
    return sorted(only(logged(log), "frame"), key=lambda frame: frame["time"])


def assert_gives(air, path, *options):
    frames = frames_of(path.parent, path, *options)
    assert [frame["psdu"] for frame in frames] == [psdu.hex() for _, psdu in air.sent]
    return frames


def parts(air):
    return air.samples.view("f4").reshape(-1, 2)


@pytest.mark.skipif(not CASES.exists(), reason="the shared cases are absent")
@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("baseband_2425000000Hz_12-00-00_01-01-2025.wav", (), 3),
        ("auxi.wav", (), 3),
        ("float.wav", CENTER, 3),
        ("bits24.sdriq", (), 3),
        ("rate_change.sigmf-meta", (), 6),
        ("double.npy", (*RATE, *CENTER), 3),
        ("double.mat", (*RATE, *CENTER), 3),
        ("usrp_double.dat", ("--format=cf64", *RATE, *CENTER), 3),
        ("file_meta_sink.dat", CENTER, 3),
        ("gqrx_20250101_120000_2425000000_4000000_fc.raw", (), 3),
        ("hackrf.cs8", (*RATE, *CENTER), 3),
        ("urh.complex16s", (*RATE, *CENTER), 3),
        ("urh.coco", (*RATE, *CENTER), 3),
        ("two_msps.cf32", ("--sample-rate=2e6", *CENTER), 3),
        ("swapped.cf32", ("--swap-iq", *RATE, *CENTER), 3),
        ("from_wav.sigmf-meta", ("--format=sc16",), 3),
        ("wrapped.sigmf-meta", ("--format=cf64",), 3),
        ("comma_date.sigmf-meta", (), 3),
    ],
)
def test_shared_cases(tmp_path, name, options, count):
    assert len(frames_of(tmp_path, CASES / name, *options)) == count


@pytest.mark.parametrize(
    ("container", "depth"), [("WAV", "PCM_U8"), ("WAV", "PCM_24"), ("RF64", "PCM_16")]
)
def test_wav(air, tmp_path, container, depth):
    path = tmp_path / "SDRSharp_20250101_120000Z_2425000kHz_IQ.wav"
    soundfile.write(path, parts(air), 4_000_000, depth, format=container)
    assert_gives(air, path)


def test_a_wav_whose_recorder_was_killed_before_it_wrote_the_length(air, tmp_path):
    soundfile.write(path := tmp_path / "x_2425MHz.wav", parts(air), 4_000_000, "PCM_16")
    raw = bytearray(path.read_bytes())
    struct.pack_into("<I", raw, 4, 8)
    struct.pack_into("<I", raw, raw.index(b"data") + 4, 0)
    path.write_bytes(raw)
    assert_gives(air, path)


@pytest.mark.parametrize("shape", ["complex", "columns", "rows", "matlab", "hdf5"])
def test_arrays(air, tmp_path, shape):
    path, options = tmp_path / "x_2.425GHz_4MSps.npy", ()
    if shape == "matlab":
        io.savemat(path := tmp_path / "x.mat", {"iq": air.samples, "Fs": 4e6, "fc": 2425e6})
    elif shape == "hdf5":
        with h5py.File(path := tmp_path / "x.h5", "w") as file:
            file["run/iq"] = air.samples.view([("real", "f4"), ("imag", "f4")])[None]
            file.attrs["sample_rate"], options = 4e6, CENTER
    else:
        np.save(path, {"complex": air.samples, "columns": parts(air), "rows": parts(air).T}[shape])
    assert_gives(air, path, *options)


@pytest.mark.parametrize("is_detached", [False, True])
def test_gnu_radios_own_meta_files_in_several_segments(air, tmp_path, is_detached):
    path, top = tmp_path / "x.dat", gr.top_block()
    sink = blocks.file_meta_sink(
        8, str(path), 4e6, 1, blocks.GR_FILE_FLOAT, True, 5000, detached_header=is_detached
    )
    top.connect(blocks.vector_source_c(air.samples), sink)
    top.run()
    sink.close()
    frames = assert_gives(air, path, *CENTER)
    assert [f["time"] for f in frames] == pytest.approx([0.001, 0.005, 0.009], abs=2e-6)


@pytest.mark.parametrize(
    ("name", "stated"),
    [
        ("name-f2.425000e+09-s4.000000e+06-t20250101120000.cfile", ("cf32", 4e6, 2425e6)),
        ("HackRF-20250101_120000-2_425GHz-4MSps-4MHz.complex16s", ("ci8", 4e6, 2425e6)),
        ("g001_2425M_2400k.cu8", ("cu8", 2.4e6, 2425e6)),
        ("from_2405MHz_to_2480MHz.iq", (None, None, None)),
    ],
)
def test_names(tmp_path, name, stated):
    assert stated_by_name(tmp_path / name) == stated


@given(st.integers(1, 3000), st.integers(1, 900), st.sampled_from([(2, 1), (5, 3), (41, 25)]))
def test_upsampling_in_pieces_is_upsampling_at_once(count, piece, ratio):
    whole = np.random.default_rng(count).standard_normal((count, 2), np.float32)
    pieces = (whole[i : i + piece] for i in range(0, count, piece))
    joined = np.concatenate(list(conversions._upsampled(pieces, Fraction(*ratio))))
    np.testing.assert_allclose(joined, signal.resample_poly(whole, *ratio), atol=1e-5)


def test_a_narrow_burst_is_judged_only_by_a_model_as_narrow(tmp_path):
    rff("simulate", "-o", tmp_path / "wide", "--duration=2", "--radios=3", *RATE, *CENTER)
    wide = np.fromfile(tmp_path / "wide.sigmf-data", "<i2").reshape(-1, 2) / 2**15
    narrow = tmp_path / "x_2425MHz_2.4MSps.cf32"
    signal.resample_poly(wide, 3, 5).astype("<f4").tofile(narrow)
    for source in tmp_path / "wide", narrow:
        rff("enroll", source, "-o", model := tmp_path / f"{source.name[0]}.onnx")
        frames = frames_of(tmp_path, narrow, "--model", model, "--allow-simulated-model")
        verdicts = [f.get("reason") or f["verdict"] for f in frames if f["source"]]
        assert {frame["narrow_hz"] for frame in frames} == {2.4e6}
        assert verdicts.count("match" if source == narrow else "too_narrow") > 0.8 * len(verdicts)
        assert only(logged(tmp_path / "events.jsonl"), "identity_mismatch") == []


def test_a_hint_is_given_only_if_it_works(air, tmp_path):
    air.samples.astype("<c16").tofile(path := tmp_path / "x_2425MHz_4MSps.cf32")
    assert "try --format cf64" in run(MONITOR, path).stderr
    parts(air)[:, ::-1].tofile(path)
    assert "try --swap-iq" in run(MONITOR, path).stderr
    assert_gives(air, path, "--swap-iq")
    np.random.default_rng(0).integers(-9, 9, 100_000, "i1").tofile(path)
    assert "try" not in run(MONITOR, path).stderr


def test_an_unreadable_date_costs_only_the_date(air, tmp_path):
    capture = {"datetime": "yesterday", "frequency": "2425e6"}
    assert_gives(air, write(tmp_path, air.samples.data, captures=[capture], sample_rate="4e6"))


def test_what_is_damaged_or_unsupported_is_named(air, tmp_path):
    meta = write(tmp_path, air.samples.data, sha512=hashlib.sha512(air.samples).hexdigest())
    assert run(MONITOR, meta).returncode == 0
    with tarfile.open(tmp_path / "x.tar", "w") as tar:
        for name in "x.sigmf-meta", "x.sigmf-data":
            tar.add(tmp_path / name, name)
    packed = bytearray(gzip.compress((tmp_path / "x.tar").read_bytes(), 0))
    packed[len(packed) // 2] ^= 1
    (tmp_path / "x.sigmf.gz").write_bytes(packed)
    (tmp_path / "x.sigmf-data").write_bytes(air.samples.tobytes()[:100_000])
    np.savetxt(tmp_path / "x.csv", parts(air) * 2048, "%d", ", ")
    np.savez(tmp_path / "two.npz", a=air.samples, b=air.samples)
    soundfile.write(tmp_path / "mono.wav", air.samples.real, 4_000_000)
    for name, cause in {
        "x.sigmf-meta": "core:sha512", "x.sigmf.gz": "CRC", "x.csv": "CSV",
        "two.npz": "one complex vector", "mono.wav": "two channels",
    }.items():  # fmt: skip
        assert_refused(run(MONITOR, tmp_path / name), cause)
