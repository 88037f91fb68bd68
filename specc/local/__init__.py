"""Runs a rendered job on this machine, one process for each pod."""

from specc.local.running import Run, run

__all__ = ["Run", "run"]
