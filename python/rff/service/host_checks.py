"""What a radio needs of its PC: firmware, udev rules and network settings."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

Finding = tuple[str, str]
"""ok, note or FAIL; and what was found, with the remedy."""
_UHD_BUFFER_BYTES = 33_554_432
_JUMBO_BYTES, _TEN_GIGABIT = 8000, 10_000


class _UsbRadio(NamedTuple):
    name: str
    vendor: str
    products: tuple[str, ...]
    package: str
    """Debian's, with the udev rules."""
    firmware: tuple[str, ...] = ()
    """Patterns under the root, of which one has to match."""
    how_to_get_firmware: str = ""


_USB_RADIOS = (
    _UsbRadio(
        "USRP B200 or B210", "2500", ("0020", "0021", "0022"), "uhd-host",
        ("usr/share/uhd/**/usrp_b200_fw.hex", "usr/local/share/uhd/**/usrp_b200_fw.hex"),
        "run uhd_images_downloader, which is in uhd-host",
    ),
    _UsbRadio(
        "bladeRF 2.0", "2cf0", ("5250",), "libbladerf2",
        ("usr/share/Nuand/bladeRF/hostedxA*.rbf", "etc/Nuand/bladeRF/hostedxA*.rbf"),
        "unless its FPGA loads from flash, apt install bladerf-fpga-hostedxa4 or -hostedxa9",
    ),
    _UsbRadio("HackRF One", "1d50", ("6089",), "libhackrf0"),
    _UsbRadio("ADALM-Pluto", "0456", ("b673",), "libiio0"),
)  # fmt: skip


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def _has_firmware(root: Path, radio: _UsbRadio) -> bool:
    chosen = os.environ.get("UHD_IMAGES_DIR")
    if chosen and radio.package == "uhd-host":
        return (Path(chosen) / "usrp_b200_fw.hex").exists()
    return not radio.firmware or any(any(root.glob(pattern)) for pattern in radio.firmware)


def usb_radios(root: Path) -> Iterator[tuple[str, Finding]]:
    """What is missing is a failure only if that radio is plugged in."""
    folders = ("etc/udev/rules.d", "lib/udev/rules.d", "usr/lib/udev/rules.d")
    rules = [_read(path).lower() for f in folders for path in (root / f).glob("*.rules")]
    plugged = {
        (_read(device / "idVendor"), _read(device / "idProduct")): _read(device / "speed")
        for device in root.glob("sys/bus/usb/devices/*")
    }
    for radio in _USB_RADIOS:
        speeds = [plugged[id_] for p in radio.products if (id_ := (radio.vendor, p)) in plugged]
        needs, blocks = [], False
        if not any(radio.vendor in text and radio.products[0] in text for text in rules):
            needs.append(f"no udev rule, so only root can open it; apt install {radio.package}")
            blocks = True
        if not _has_firmware(root, radio):
            needs.append(f"no firmware; {radio.how_to_get_firmware}")
            blocks |= radio.package == "uhd-host"
        if radio.name.startswith("bladeRF") and "480" in speeds:
            needs.append("it is on USB 2, which carries under 10 MS/s")
        state = "FAIL" if speeds and blocks else "note" if needs else "ok"
        found = ["plugged in" if speeds else "not plugged in", *needs]
        yield radio.name, (state, "; ".join(found))


def socket_buffer(root: Path) -> Finding:
    size_bytes = int(_read(root / "proc/sys/net/core/rmem_max") or 0)
    if size_bytes >= _UHD_BUFFER_BYTES:
        return "ok", f"{size_bytes} bytes"
    remedy = f"a networked USRP needs: sysctl -w net.core.rmem_max={_UHD_BUFFER_BYTES}"
    return "note", f"{size_bytes or 'unknown'} bytes; {remedy}"


def network(root: Path) -> Finding:
    fast = {
        port.name: int(_read(port / "mtu") or 0)
        for port in sorted(root.glob("sys/class/net/*"))
        if int(_read(port / "speed") or 0) >= _TEN_GIGABIT and (port / "device").exists()
    }
    if not fast:
        return "note", "no 10 GbE link is up; an X310 needs one, or PCIe, for over 25 MS/s"
    if jumbo := [name for name, mtu in fast.items() if mtu >= _JUMBO_BYTES]:
        return "ok", f"10 GbE with jumbo frames on {', '.join(jumbo)}"
    return "note", f"an X310 needs jumbo frames: ip link set {min(fast)} mtu 9000"
