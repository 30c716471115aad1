"""gr-rff as a capture interface in Wireshark."""

import argparse
import contextlib
import logging
import os
import sys
from pathlib import Path

from .. import __version__
from ..outputs.pcapng import LINK_TYPE
from . import common
from .config import convert_settings

_SETTINGS = {
    "config": ("Configuration (TOML)", "fileselect"),
    "recording": ("Recording", "fileselect"),
    "uhd": ("USRP, such as addr=192.168.40.2", "string"),
    "soapy": ("SoapySDR radio, such as driver=hackrf", "string"),
    "sample-rate": ("Sample rate (Hz)", "string"),
    "center-freq": ("Centre frequency (Hz)", "string"),
    "gain": ("Gain (dB)", "string"),
    "model": ("Model (ONNX)", "fileselect"),
}


def _capture(options: argparse.Namespace) -> None:
    from ..service.monitor import Monitor
    from .monitor import make_parser, read_config

    # Wireshark takes anything on standard error for a failure.
    common.show_log(logging.ERROR)
    settings = {name: getattr(options, name.replace("-", "_")) for name in _SETTINGS}
    toml = settings.pop("config")
    given = {name: value for name, value in settings.items() if value}
    fixed = {"pcap": options.fifo, "view": "none", "no-state": True}
    overrides = convert_settings({**given, **fixed}, make_parser())
    with contextlib.suppress(BrokenPipeError):
        Monitor(read_config(Path(toml) if toml else None, overrides)).run()


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in ("extcap-interfaces", "extcap-dlts", "extcap-config", "capture"):
        parser.add_argument(f"--{flag}", action="store_true")
    for name in ("fifo", *_SETTINGS):
        parser.add_argument(f"--{name}", nargs="?")
    options, _ = parser.parse_known_args()
    if options.extcap_interfaces:
        print(
            f"extcap {{version={__version__}}}\ninterface "
            f"{{value=rff}}{{display=gr-rff: all 802.15.4 channels}}"
        )
    elif options.extcap_dlts:
        print(f"dlt {{number={LINK_TYPE}}}{{name=IEEE802_15_4_TAP}}{{display=IEEE 802.15.4 TAP}}")
    elif options.extcap_config:
        for number, (name, (label, kind)) in enumerate(_SETTINGS.items()):
            print(f"arg {{number={number}}}{{call=--{name}}}{{display={label}}}{{type={kind}}}")
    elif options.capture:
        try:
            _capture(options)
        except Exception:
            # Wireshark waits until the pipe has been opened, even after a failure.
            with contextlib.suppress(OSError):
                os.close(os.open(options.fifo, os.O_WRONLY | os.O_NONBLOCK))
            raise


if __name__ == "__main__":
    sys.exit(common.run_command("gr-rff", main))
