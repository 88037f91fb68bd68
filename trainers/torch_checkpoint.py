"""Checkpoints that survive a kill at any moment, on shared or node-local volumes."""

import os
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist


def save(state: dict[str, Any], path: Path) -> None:
    """Replace the checkpoint atomically. Call it on one rank only."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        torch.save(state, file)
        file.flush()
        os.fsync(file.fileno())  # Or a node that loses power can keep the new name without the data.
    partial.replace(path)


def load_newest(path: Path) -> dict[str, Any] | None:
    """Return on every rank the state with the highest "epoch" that any rank finds. Call it on all ranks.

    Ranks that each trusted their own disk would start at different epochs and hang. Nor is it enough to
    ask rank 0, which may have come back on another node.
    """
    state = torch.load(path, map_location="cpu", weights_only=True) if path.exists() else None
    epochs = [0] * dist.get_world_size()
    dist.all_gather_object(epochs, state["epoch"] if state else 0)
    newest: list[dict[str, Any] | None] = [state]
    dist.broadcast_object_list(newest, src=epochs.index(max(epochs)))
    return newest[0]
