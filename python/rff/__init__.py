"""RF-fingerprint identity checks for IEEE 802.15.4 radios."""

from importlib import import_module
from pathlib import Path
from typing import Any

__version__ = "0.1.0"
SHARE = Path(__file__).parent / "share"
"""Block definitions, flowgraphs and models, as installed."""

# Blocks load on first use: some bring in ONNX Runtime or Qt, and `rff doctor` has to run
# even where the bindings do not.
NATIVE_BLOCKS = (
    "burst_detector",
    "cfo_corrector",
    "channelizer",
    "impairment_meter",
    "oqpsk_decoder",
    "preamble_correlator",
)
PYTHON_BLOCKS = (
    "burst_sink",
    "burst_source",
    "dataset_sink",
    "event_sink",
    "frame_parser",
    "identity_verifier",
    "pcap_sink",
    "receiver",
    "recording_source",
    "simulated_source",
)
QT_BLOCKS = ("dashboard", "waterfall")
_MODULES = {
    **dict.fromkeys(NATIVE_BLOCKS, "rff_python"),
    **{name: f"blocks.{name}" for name in PYTHON_BLOCKS},
    **{name: f"gui.{name}" for name in QT_BLOCKS},
    "Monitor": "service.monitor",
    "MonitorConfig": "service.config",
    "Output": "outputs",
    "RffError": "errors",
}


def shipped_model(name: str) -> str:
    """The path of a model of the simulator's default radios: site, mda, ann or lccnn."""
    return str(SHARE / "models" / f"{name}.onnx")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
