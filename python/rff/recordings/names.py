"""What SDR tools write into a recording's name."""

import re
from pathlib import Path

from .recording import FORMATS, Stated

_SUFFIX_FORMATS = {
    **{name: name for name in FORMATS},
    **{name: name for name in ("cs8", "cs16", "cs32", "sc8", "sc16", "fc32", "fc64", "cu16")},
    "cfile": "cf32", "complex": "cf32",
    # URH counts the bits of I and Q together.
    "complex16s": "ci8", "complex16u": "cu8", "complex32s": "ci16", "complex32u": "cu16",
}  # fmt: skip
_SCALES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}
_NUMBER = r"\d+(?:[.,]\d+)?"
_SCIENTIFIC = r"\d\.\d+e\+\d+"
_TOOLS = (
    r"gqrx_\d{8}_\d{6}_(?P<center>\d+)_(?P<rate>\d+)_fc",
    rf"-f(?P<center>{_SCIENTIFIC})-s(?P<rate>{_SCIENTIFIC})",  # osmocom_fft
    r"-(?P<center>\d+(?:_\d+)?[kmg])hz-(?P<rate>\d+(?:_\d+)?[km])sps",  # URH
    rf"_(?P<center>{_NUMBER}m)_(?P<rate>{_NUMBER}k)\.",  # rtl_433 and triq
)
_LOWEST_CENTER_HZ = 200e6
"""A smaller frequency in a name is a bandwidth or a rate."""


def _hertz(text: str) -> float:
    number = text.rstrip("kmg")
    return float(round(float(re.sub("[,_]", ".", number)) * _SCALES[text[len(number) :]]))


def _only(values: set[float]) -> float | None:
    return values.pop() if len(values) == 1 else None


def stated_by_name(path: Path) -> Stated:
    name = path.name.lower()
    sample_format = (
        "cf32" if name.endswith("_fc.raw") else _SUFFIX_FORMATS.get(Path(name).suffix[1:])
    )
    for pattern in _TOOLS:
        if match := re.search(pattern, name):
            return Stated(sample_format, _hertz(match["rate"]), _hertz(match["center"]))
    rates_hz = set(map(_hertz, re.findall(rf"({_NUMBER}[km]?)sps", name)))
    frequencies_hz = map(_hertz, re.findall(rf"({_NUMBER}[kmg]?)hz", name))
    centers_hz = {hz for hz in frequencies_hz if hz >= _LOWEST_CENTER_HZ}
    return Stated(sample_format, _only(rates_hz), _only(centers_hz))
