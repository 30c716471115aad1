"""Every command's wall time and peak memory, small and ten times the size; and the hub."""

import shutil
import subprocess
import sys
import threading
from dataclasses import replace

import rig
import zmq
from speed import sample_frames

from gnuradio.rff import rff_python as native
from gnuradio.rff.link import wire

WORK = rig.FOLDER / "commands"


def measure(*arguments: object) -> str:
    script = rig.SCRIPT if arguments[0] == "monitor" else rig.ROOT / "gr-rff" / "rff"
    typed = [str(argument) for argument in arguments[arguments[0] == "monitor" :]]
    done = subprocess.run(
        ["time", "-f%e %M", sys.executable, script, *typed],
        cwd=WORK,
        capture_output=True,
        text=True,
        check=True,
    )
    seconds, kilobytes = done.stderr.split()[-2:]
    return f"{float(seconds):6.1f} s {int(kilobytes) // 1024:5} MB"


def commands(scale: int) -> dict[str, str]:
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    return {
        "simulate, 0.3 s": measure(
            "simulate", "-o", "plant", "--duration", 0.3 * scale, "--links", 4
        ),
        "enroll, that recording": measure("enroll", "plant", "-o", "site.onnx"),
        "rff_monitor.py": measure(
            "monitor", "plant", "--model=site.onnx", "--jsonl=log", "--pcap=pcap"
        ),
        "collect": measure("collect", "plant", "-o", "collected", "--whole-bursts"),
        "report": measure("report", "log"),
        "simulate, 2,400 bursts": measure("simulate", "-o", "bursts", "--dataset", 20 * scale),
        "enroll, those bursts": measure("enroll", "bursts", "-o", "site.onnx"),
        "devices replace": measure("devices", "replace", "site.onnx", "0x0005", "bursts"),
        "train mda": measure("train", "bursts", "--model=mda", "-o", "mda.onnx"),
        "evaluate mda": measure("evaluate", "mda.onnx", "bursts"),
        "evaluate site": measure("evaluate", "site.onnx", "bursts"),
        "replay": measure("replay", "bursts", "--model=site.onnx"),
    }


def with_mic(psdu: bytes, number: int) -> bytes:
    """Other bytes for each receiver, or the frames would be copies of one transmission."""
    body = psdu[:-6] + number.to_bytes(4, "little")
    return body + native.crc16(body).to_bytes(2, "little")


def hub(receiver_count: int = 64, frames_each: int = 500) -> None:
    """The verifier's own CPU time for frames that come one to a message, with preambles."""
    endpoint, context = f"ipc://{rig.FOLDER}/hub", zmq.Context()
    frames = sample_frames(frames_each)
    messages = [
        [
            wire.pack(
                wire.Envelope(wire.FRAMES, r, n, n, f"r{r}"),
                [wire.encode_frame(replace(frame, psdu=with_mic(frame.psdu, r)))],
            )
            for n, frame in enumerate(frames)
        ]
        for r in range(receiver_count)
    ]

    def send() -> None:
        sockets = [context.socket(zmq.PUSH) for _ in messages]
        for socket in sockets:
            socket.connect(endpoint)
        for batch in zip(*messages, strict=True):
            for socket, message in zip(sockets, batch, strict=True):
                socket.send(message)
        for socket in sockets:
            socket.close(linger=-1)
        context.term()

    def listen(seconds: float) -> float:
        command = [
            "time",
            "-f%U %S",
            sys.executable,
            rig.SCRIPT,
            f"--listen={endpoint}",
            f"--model={rig.site_model()}",
        ]
        done = subprocess.run(
            [*command, "--jsonl=-", "--silence=99", f"--duration={seconds}"],
            capture_output=True,
            text=True,
            check=True,
        )
        if seconds > 1 and done.stdout.count('"event":"frame"') != receiver_count * frames_each:
            raise SystemExit("the verifier missed frames")
        return sum(map(float, done.stderr.split()[-2:]))

    idle_s = listen(0.1)
    threading.Thread(target=send, daemon=True).start()
    rate = receiver_count * frames_each / (listen(15) - idle_s)
    print(
        f"one verifier, {receiver_count} receivers: {rate:.0f} frames per CPU second, or "
        f"{rate / 200:.0f} plants"
    )


if __name__ == "__main__":
    print(rig.machine())
    small, large = commands(1), commands(10)
    shutil.rmtree(WORK)
    for name in small:
        print(f"{name:26}{small[name]}   x10:{large[name]}")
    hub()
