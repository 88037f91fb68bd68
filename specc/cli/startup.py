"""Shortens the start of the process, which is most of the time that one job takes. No result depends on this."""

import gc
import sys
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType


def run_lean(command: Callable[[], object]) -> None:
    def call() -> None:
        command()

    # Most of what a command builds stays alive, so collecting often would only walk it again and again.
    gc.set_threshold(500_000)
    # CPython maps and unmaps 16 KiB whenever a call crosses the end of a block of frames, as deep imports do a
    # thousand times. One large frame gets a block with room for all that follow.
    call.__code__ = call.__code__.replace(co_stacksize=2**15)
    try:
        call()
    finally:
        # Python would otherwise walk every object once more as it exits.
        gc.freeze()


def load_schema_library() -> None:
    """jsonschema-rs imports email.utils, and so socket and urllib, only to parse its own build date."""
    stand_in = ModuleType("email.utils")
    vars(stand_in)["parsedate_to_datetime"] = str
    if sys.modules.setdefault(stand_in.__name__, stand_in) is stand_in:
        # If a release needs more than this, the ordinary import follows.
        with suppress(Exception):
            import jsonschema_rs  # noqa: F401
        del sys.modules[stand_in.__name__]
