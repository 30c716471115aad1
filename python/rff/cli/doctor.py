"""rff doctor"""

import argparse
import logging
import re
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path

from .. import __version__
from ..errors import one_line
from ..service import host_checks
from ..service.host_checks import Finding
from . import common

EXAMPLES = ("rff doctor", "rff doctor --sample-rate 20e6")
_PACKAGES = {
    "numpy": "numpy", "scipy": "scipy", "sklearn": "scikit-learn", "onnx": "onnx",
    "onnxruntime": "onnxruntime", "zmq": "pyzmq", "matplotlib": "matplotlib",
    "prometheus_client": "prometheus-client", "tqdm": "tqdm", "flask": "flask",
    "cheroot": "cheroot", "plotly": "plotly", "charset_normalizer": "charset-normalizer",
    "cryptography": "cryptography", "h5py": "h5py", "soundfile": "soundfile",
}  # fmt: skip
_TRIAL_S = 0.2


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sample-rate",
        type=common.hertz,
        default=100e6,
        metavar="HZ",
        help="to time this PC at; default: 100e6",
    )


def _gnuradio() -> Finding:
    try:
        from gnuradio import gr
    except ImportError as error:
        return "FAIL", (
            f"{one_line(error)}. If that names NumPy, install the major version that GNU Radio "
            f"was built "
            "for; otherwise make the venv from GNU Radio's Python, with --system-site-packages"
        )
    found = f"{gr.version()} in {Path(gr.__file__).parents[1]}"
    return (
        ("ok", found)
        if gr.version().lstrip("v").startswith("3.10")
        else ("FAIL", f"{found}; 3.10 is needed")
    )


def _pybind_abi(module: str) -> str:
    spec = find_spec(module)
    found = (
        spec
        and spec.origin
        and re.search(rb"__pybind11_internals_\w+", Path(spec.origin).read_bytes())
    )
    return found[0].decode() if found else "unknown"


def _bindings() -> Finding:
    try:
        return "ok", str(import_module("gnuradio.rff.rff_python").__file__)
    except ImportError as error:
        if "unknown base type" not in str(error):
            return "FAIL", f"{one_line(error)}; build gr-rff again"
        return "FAIL", (
            f"built with {_pybind_abi('gnuradio.rff.rff_python')}, but GNU Radio with "
            f"{_pybind_abi('gnuradio.gr.gr_python')}; remove pip's pybind11, and build again "
            f"with the system's"
        )


def _packages() -> Finding:
    if missing := [name for module, name in _PACKAGES.items() if not find_spec(module)]:
        return "FAIL", f"pip install {' '.join(missing)}"
    return "ok", ", ".join(f"{name} {metadata.version(name)}" for name in _PACKAGES.values())


def _torch() -> Finding:
    if find_spec("torch"):
        return "ok", metadata.version("torch")
    return "note", "absent; only training the paper's networks needs it: pip install torch"


def _uhd() -> Finding:
    try:
        return "ok", import_module("gnuradio.uhd").get_version_string()
    except ImportError:
        return "note", "absent; for a USRP, install a GNU Radio that has gr-uhd"


def _soapy() -> Finding:
    from ..service.radios import soapy_drivers

    drivers = soapy_drivers()
    if drivers is None:
        return (
            "note",
            "SoapySDRUtil is absent, so drivers cannot be listed; apt install soapysdr-tools",
        )
    return (
        "note" if not drivers else "ok",
        f"{', '.join(drivers) or 'none'}; for others, apt install soapysdr-module-NAME",
    )


def _speed(rate_hz: float) -> Finding:
    from ..phy import HART_CHANNELS, covered_channels
    from ..service.config import MonitorConfig
    from ..service.monitor import Monitor
    from ..service.tuning import best_center_hz
    from ..sim.air import Tuning
    from ..sim.plant import Site, Traffic
    from ..sim.receiver import Receiver
    from ..sim.scene import write_plant

    tuning = Tuning(rate_hz, best_center_hz(rate_hz, HART_CHANNELS))
    channels = covered_channels(rate_hz, tuning.center_hz)
    speeds = []
    common.show_log(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        for links in 1, min(len(channels), 15):
            path = Path(folder) / "trial"
            write_plant(
                path, Site(radios=30), Traffic(0, _TRIAL_S, links, channels), Receiver(), tuning
            )
            began_s = time.monotonic()
            summary = Monitor(MonitorConfig(recording=path, repeat=True, duration_s=0.7)).run()
            speeds.append(summary.counters["samples"] / rate_hz / (time.monotonic() - began_s))
    found = f"{speeds[0]:.1f} times real time at {rate_hz / 1e6:g} MS/s"
    found += f", and {speeds[1]:.1f} with every channel busy"
    if speeds[1] > 1.3:
        return "ok", found
    return (
        "note" if speeds[0] > 1.3 else "FAIL",
        f"{found}; lower --sample-rate, free some cores, or set the performance governor",
    )


def run(options: argparse.Namespace) -> int:
    usb = dict(host_checks.usb_radios(Path("/")))
    checks: dict[str, Callable[[], Finding]] = {
        "gr-rff": lambda: ("ok", f"{__version__} under {sys.executable}"),
        "GNU Radio": _gnuradio,
        "bindings": _bindings,
        "packages": _packages,
        "PyTorch": _torch,
        "UHD": _uhd,
        "SoapySDR drivers": _soapy,
        **{name: partial(usb.__getitem__, name) for name in usb},
        "socket buffer": lambda: host_checks.socket_buffer(Path("/")),
        "network": lambda: host_checks.network(Path("/")),
        "speed": lambda: _speed(options.sample_rate),
    }
    failed = False
    for name, check in checks.items():
        try:
            state, text = check()
        except (ImportError, ValueError, OSError) as error:
            state, text = "FAIL", one_line(error)
        failed |= state == "FAIL"
        print(f"{state:4}  {name}: {text}", flush=True)
    return int(failed)
