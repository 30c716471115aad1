"""Labelled bursts from other people's files, through the receiver's DSP into a dataset."""

import json
from collections import Counter
from pathlib import Path

from ..atomic import write_atomically
from ..demodulation import Demodulator
from ..errors import RffError
from ..files.dataset_layout import NAMES_FILE
from ..files.recorder import Recorder
from ..link.wire import check_name
from ..messages import Frame
from ..phy import channel_center_hz, covered_channels
from ..progress import progress
from ..protocol.claims import parse_claim
from ..recordings.recording import Stated
from .labelled_files import Piece, labelled_pieces
from .labels import Labeller, day_start_s, identity_of

_BATCH = 256


def _of_main_sender(frames: list[Frame]) -> list[Frame]:
    """A recording of one radio also has the ACKs and answers of others."""
    sources = [parse_claim(frame.psdu)[2] for frame in frames]
    main = max(filter(None, sources), key=Counter(sources).__getitem__, default=None)
    return [frame for frame, source in zip(frames, sources, strict=True) if source == main]


class Importer:
    """`counts` has the bursts `read`, those with `no_preamble`, and the `fragments`."""

    def __init__(
        self, recorder: Recorder, labeller: Labeller, simulated: bool, whole_bursts: bool
    ) -> None:
        self._recorder, self._labeller, self._simulated = recorder, labeller, simulated
        self._whole, self._fragment = (
            Demodulator(True, whole_bursts, cut) for cut in (False, True)
        )
        self._names_path = recorder.folder / NAMES_FILE
        self._names = json.loads(self._names_path.read_bytes()) if self._names_path.exists() else {}
        self.counts: Counter[str] = Counter()

    def _frames(self, piece: Piece) -> list[Frame]:
        rate_hz = piece.recording.sample_rate_hz
        covered_channels(rate_hz, piece.center_hz)
        for demodulate in self._whole, self._fragment:
            frames = [
                frame
                for frame in demodulate(piece.samples, rate_hz, piece.center_hz, detect=False)
                if not piece.carrier_hz
                or abs(channel_center_hz(frame.channel) - piece.carrier_hz) < 2e6
            ]
            if frames:
                self.counts["fragments"] += demodulate is self._fragment
                if (start := piece.start) is None:
                    return _of_main_sender(frames)
                return [min(frames, key=lambda frame: abs(frame.sample - start))]
        self.counts["no_preamble"] += 1
        return []

    def _labelled(self, path: Path, piece: Piece) -> list[Frame]:
        labels = self._labeller(path, piece.number, piece.labels)
        identity, frames = identity_of(labels["label"]), self._frames(piece)
        if labels["label"] not in (str(identity), self._names.get(identity.source)):
            self._names[identity.source] = labels["label"]
            write_atomically(self._names_path, json.dumps(self._names, indent=1).encode())
        for frame in frames:
            frame.network, frame.source = identity
            frame.time += piece.time_s
            if "day" in labels:
                frame.time = day_start_s(labels["day"]) + frame.time % 86400
            frame.receiver = check_name(labels.get("receiver") or "local")
            frame.simulated = self._simulated or piece.recording.simulated
            frame.narrow_hz = piece.recording.narrow_hz
        return frames

    def take(self, path: Path, stated: Stated) -> None:
        frames: list[Frame] = []
        try:
            for piece in progress(labelled_pieces(path, stated), path.name):
                self.counts["read"] += 1
                frames += self._labelled(path, piece)
                if len(frames) >= _BATCH:
                    self._recorder.take(frames)
                    frames = []
        except RffError as error:
            raise RffError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error
        self._recorder.take(frames)
