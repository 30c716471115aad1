"""What a person should do about each kind of alert. The console and docs/runbook.md show it."""

from typing import NamedTuple


class Entry(NamedTuple):
    title: str
    meaning: str
    check: str
    remedy: str


RUNBOOK = {
    "identity_mismatch": Entry(
        "Another radio uses this address",
        "Frames under an enrolled address come from other hardware, another crystal, or a second "
        "sender.",
        "Ask whether the instrument or its radio was replaced. If the enrolled radio is still "
        "heard, it was not: there are two senders. Compare the instrument's readings with a "
        "second source.",
        "For a known replacement, accept it. Otherwise distrust the readings, tell the control "
        "room, keep the evidence, look for the sender near the receiver that hears it best, and "
        "change the network's keys.",
    ),
    "replayed": Entry(
        "Recorded frames are played again",
        "Frames under an enrolled address miss the network's slot clock, or repeat earlier ones.",
        "Look for failed MICs in the gateway's log, and for a repeater or test set on site.",
        "The gateway should reject these frames, but somebody is transmitting. Keep the "
        "evidence and look for the sender.",
    ),
    "moved": Entry(
        "Frames come from another place",
        "It sounds like the enrolled radio, but its levels across the channels have changed. It "
        "was moved, something large was put near it, or it is cloned and silenced.",
        "Go and see whether it is in place and powered, and whether scaffolding or a vehicle is "
        "new there.",
        "If the change is explained, accept the move; mark a device that travels with `rff "
        "devices mobile`. If the instrument is dead or gone, treat this as an attack.",
    ),
    "readdressed": Entry(
        "Radios have swapped addresses",
        "Several enrolled radios now send under each other's addresses, as after a restart.",
        "Compare the listed moves with the gateway's device list.",
        "Once all the devices have been heard and the lists agree, accept the new addresses.",
    ),
    "known_radio_new_address": Entry(
        "A known radio has a new address",
        "An enrolled radio sends under an address that is not enrolled, as after a rejoin.",
        "Look the instrument up in the gateway's device list.",
        "If the gateway gave it that address, accept it. If not, the device may be compromised.",
    ),
    "new_device": Entry(
        "A new device is on the network",
        "An address that is not enrolled keeps sending on an enrolled network.",
        "Look for it in the gateway's device list, and for a work order.",
        "If it belongs there, enrol it; 30 bursts or more are best. If not, block it at the "
        "gateway and change the join key.",
    ),
    "device_silent": Entry(
        "A device has gone silent",
        "It has not been heard for much longer than is its habit, while others are.",
        "See whether the gateway still hears it. If so, its path to this receiver is blocked or "
        "its address has changed. If not, check its battery.",
        "The incident closes when it is heard again. If it is gone for good, retire it.",
    ),
    "jamming": Entry(
        "Channels are jammed",
        "Something other than 802.15.4 frames fills one or more channels without a pause.",
        "Look at the band. Four neighbouring channels suggest Wi-Fi or video; all of them "
        "suggest a jammer, or a change of the receiver's gain. Check the gateway's packet loss.",
        "Find the source, or blacklist those channels at the gateway. Closing the incident takes "
        "the present noise as usual.",
    ),
    "address_flood": Entry(
        "A flood of made-up addresses",
        "Hundreds of new addresses are sending. That can be cover for a forgery.",
        "See whether other incidents began at the same time.",
        "Look for the sender. Enrolled devices are still checked first.",
    ),
    "unverifiable": Entry(
        "A device cannot be checked",
        "Most of its frames are too weak or too disturbed for a verdict on their hardware.",
        "Look at its SNR and at the interference on its channels.",
        "Move the antenna, or add a receiver nearby. Its crystal and place are still watched.",
    ),
    "receiver_changed": Entry(
        "The receiver has changed",
        "All the devices at one receiver have changed alike.",
        "Ask whether its radio, antenna, cable or gain was changed.",
        "Undo that change, or enrol the site again.",
    ),
    "not_listening": Entry(
        "A receiver hears nothing",
        "It delivers no samples, or no frames. An attack in its area would go unseen.",
        "Check its power, USB or network cable and antenna, and `journalctl -u rff-monitor` on "
        "its host.",
        "It is reopened by itself, and the incident closes when it hears again.",
    ),
    "samples_missing": Entry(
        "A receiver loses samples",
        "Over a tenth of the signal never reaches the PC.",
        "Run `rff doctor` on its host, and look for other load there.",
        "Use a USB 3 port of its own or jumbo frames, or lower the sample rate.",
    ),
    "overloaded": Entry(
        "The monitor cannot keep up",
        "Bursts are shed unchecked. Those of addresses that are not enrolled go first.",
        "Look at the PC's load, and for a flood or jamming.",
        "Stop other work on it, use the site model, or lower the sample rate.",
    ),
    "receiver_refused": Entry(
        "A receiver was refused",
        "Something tried to feed the verifier with the wrong keys, name or release.",
        "Read that receiver's log. If none of yours has a fault, a stranger has reached the port.",
        "Copy its folder from `rff keys` again, rename it, or upgrade it.",
    ),
    "clock_skew": Entry(
        "A receiver's clock is wrong",
        "Its times differ from the verifier's, and are being corrected.",
        "Run `timedatectl` on both hosts.",
        "Give both the same time server.",
    ),
    "output_failed": Entry(
        "An output has failed",
        "A log, a folder or the link to the SOC takes nothing. Its alerts wait.",
        "The message has the cause: look at free space, permissions or the far end.",
        "Remove the cause. The output resumes by itself.",
    ),
    "record_limit": Entry(
        "The dataset is full",
        "Recording has stopped at its size limit. Monitoring goes on.",
        "See whether more bursts are needed.",
        "Move the dataset away or raise `--record-limit-gb`, and restart.",
    ),
    "model_unusable": Entry(
        "The model cannot be loaded",
        "Its file is damaged or gone. The earlier model stays in use until the next start.",
        "Run `rff devices versions` on it.",
        "Go back to a sound version with `rff devices restore`, before restarting.",
    ),
    "state_repaired": Entry(
        "The site's state was damaged",
        "The database has been rebuilt from what could be read, and the old file is kept.",
        "Check the disk, and whether incidents or users are missing.",
        "If they are, stop the services and put a backup in place.",
    ),
    "block_failed": Entry(
        "A block has failed",
        "The flowgraph has ended with an error.",
        "Read the error in the log; `RFF_TRACEBACK=1` shows where it arose.",
        "Start it again, and report the error.",
    ),
    "maintenance_over": Entry(
        "Maintenance does not explain an incident",
        "An incident that began during maintenance is still open after it, or shows two senders.",
        "Open that incident.",
        "Follow the entry for its kind.",
    ),
}


def entry_for(kind: str) -> Entry:
    return RUNBOOK.get(kind) or Entry(kind.replace("_", " ").capitalize(), "", "", "")
