import os
import socket
import subprocess
from pathlib import Path

os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

from helpers import enrolled, rff, simulated

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=10_000)
settings.load_profile(os.environ.get("RFF_FUZZ", "seeded"))

NARROW = ("--sample-rate", "20e6", "--center-freq", "2442.5e6")


@pytest.fixture(scope="session")
def plant(tmp_path_factory):
    """Four channels of the default plant: `clean`, `attack` on 0x0005, and `site.onnx`."""
    folder = tmp_path_factory.mktemp("plant")
    rff("simulate", "-o", folder / "clean", "--duration", 1, "--links", 3, *NARROW)
    rff(
        "simulate",
        "-o",
        folder / "attack",
        "--links",
        2,
        "--day",
        1,
        "--impostor",
        "0x0005",
        *NARROW,
    )
    rff("enroll", folder / "clean", "-o", folder / "site.onnx")
    return folder


@pytest.fixture(scope="session")
def genuine():
    """A burst from each easy radio on each channel, twice over. Copy before changing."""
    return simulated(2, seed=2)


@pytest.fixture(scope="session")
def forged():
    return simulated(1, seed=3, stranger=1)


@pytest.fixture(scope="session")
def model():
    return enrolled(simulated(3, seed=1, keep_preamble=False))


@pytest.fixture
def model_path(model, tmp_path):
    model.save(tmp_path / "site.onnx")
    return tmp_path / "site.onnx"


@pytest.fixture(scope="session")
def fake_driver(tmp_path_factory):
    """An environment in which SoapySDR, and UHD through it, find the driver "fake"."""
    if not Path("/usr/include/SoapySDR").is_dir():
        pytest.skip("libsoapysdr-dev is not installed")
    folder = tmp_path_factory.mktemp("soapy")
    code = Path(__file__).with_name("fake_radio.cc")
    subprocess.run(
        [
            "g++",
            "-O2",
            "-std=c++17",
            "-Wall",
            "-Wextra",
            "-Werror",
            "-shared",
            "-fPIC",
            code,
            "-lSoapySDR",
            "-o",
            folder / "fake.so",
        ],
        check=True,
    )
    # The root hides any real drivers of the same names.
    return {"SOAPY_SDR_PLUGIN_PATH": str(folder), "SOAPY_SDR_ROOT": str(folder)}


@pytest.fixture
def fake_radio(fake_driver):
    return os.environ | fake_driver


@pytest.fixture(autouse=True)
def own_state_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state-home")))


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
