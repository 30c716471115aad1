"""The C++ receiver under ASan and UBSan. RFF_FUZZ=long runs a hundred times as much."""

import os
import subprocess

import pytest

from helpers import ROOT, needs


@needs("g++")
@pytest.mark.timeout(1800)
def test_damaged_frames_and_hostile_metadata(tmp_path):
    sources = [ROOT / "tests" / "fuzz_dsp.cc", *sorted((ROOT / "lib" / "dsp").glob("*.cc"))]
    flags = subprocess.check_output(
        ["pkg-config", "--cflags", "--libs", "eigen3", "fftw3f", "volk", "spdlog"], text=True
    )
    checks = [
        "-fsanitize=address,undefined,float-cast-overflow",
        "-fno-sanitize-recover=all",
        "-D_GLIBCXX_ASSERTIONS",
    ]
    program = tmp_path / "fuzz_dsp"
    compiler = ["g++", "-std=c++17", "-w", "-Wno-psabi", "-g1", *checks, f"-I{ROOT / 'include'}"]
    # The rest is a debug build, which is quicker to make, but that has no AVX-512 reader.
    sources.remove(reader := ROOT / "lib" / "dsp" / "interpolator.cc")
    subprocess.run([*compiler, "-O1", "-c", reader, "-o", tmp_path / "reader.o"], check=True)
    linked = [*sources, tmp_path / "reader.o", *flags.split(), "-lgnuradio-fft"]
    subprocess.run([*compiler, *linked, "-o", program], check=True)
    rounds = 30_000 if os.environ.get("RFF_FUZZ") == "long" else 300
    done = subprocess.run([program, str(rounds), "802154"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:4000]
    on_all_channels, in_all = map(int, done.stdout.split())
    assert on_all_channels == 16
    assert in_all > rounds / 5
