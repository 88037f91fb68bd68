"""The flags that the training programs share."""

import argparse
import tempfile
from pathlib import Path

_IDX_FILES = "folder with the four IDX files; if it has none, they are downloaded beneath it"


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"expected true or false, got {text!r}")
    return text.lower() == "true"


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, got {text!r}")
    return int(text)


def training_flags(
    about: str | None, *, epochs: int, batch_size: int | None, lr: float, data: str = _IDX_FILES
) -> argparse.ArgumentParser:
    """Return a parser with one program's defaults, to which it can add flags of its own."""
    parser = argparse.ArgumentParser(
        description=about, formatter_class=argparse.ArgumentDefaultsHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--epochs", type=count, default=epochs, help="passes over the training set")
    if batch_size:
        parser.add_argument("--batch-size", type=count, default=batch_size, help="examples a step, on all nodes")
    parser.add_argument("--lr", type=float, default=lr, help="learning rate")
    parser.add_argument("--seed", type=int, default=0, help="for the first weights and the order of examples")
    parser.add_argument(
        "--data-dir",
        type=Path,
        default=Path(tempfile.gettempdir(), "datasets"),
        help=data,
    )
    # A spec's `args: {synthetic: true}` arrives as --synthetic=true, which store_true would refuse.
    parser.add_argument(
        "--synthetic", type=boolean, nargs="?", const=True, default=False, help="train on generated data"
    )
    return parser
