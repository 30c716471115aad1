"""Sends frames to a burst source."""

from .. import rff_python as native
from ..link.sender import Sender
from ..link.sockets import DEFAULT_ENDPOINT
from .base import MessageBlock


class burst_sink(MessageBlock):
    """Connects to `endpoint`. While the far end lags, a `live` sink sheds frames and counts
    them; any other waits. `keys` is this receiver's folder from `rff keys`."""

    def __init__(
        self,
        endpoint: str = DEFAULT_ENDPOINT,
        receiver_name: str = "local",
        live: bool = False,
        simulated: bool = False,
        keys: str = "",
    ) -> None:
        self.sender = Sender(endpoint, receiver_name, live, simulated, keys, native.is_stopping)
        super().__init__(self.sender, has_output=False)
