"""Lets a command that runs for long go on while the API server is away, but not for ever."""

import math
import time

from specc.cluster.errors import Unavailable

OUTAGE_SECONDS = 120


class Outage:
    def __init__(self) -> None:
        self._since: float | None = None

    def end(self) -> None:
        self._since = None

    def bear(self, error: Unavailable, deadline: float = math.inf) -> None:
        self._since = self._since or time.monotonic()
        if time.monotonic() >= min(self._since + OUTAGE_SECONDS, deadline):
            raise error
