"""What the programs print: progress, and a last line of metrics in JSON."""

import hashlib
import json
import sys
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike


def log(line: str) -> None:
    # One write, where print makes two: the ranks of a node share stdout.
    sys.stdout.write(line + "\n")
    sys.stdout.flush()


def log_metrics(**metrics: object) -> None:
    log(json.dumps({key: round(v, 6) if isinstance(v, float) else v for key, v in metrics.items()}))


def fingerprint(parameters: Iterable[ArrayLike]) -> dict[str, object]:
    """Sum up one rank's parameters: ranks of a run share the digest, equivalent runs nearly the norm."""
    flat = np.concatenate([np.ravel(parameter) for parameter in parameters])
    return {
        "param_norm": float(np.linalg.norm(flat.astype(np.float64))),
        "param_digest": hashlib.sha256(flat.tobytes()).hexdigest()[:16],
    }
