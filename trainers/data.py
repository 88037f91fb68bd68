"""MNIST and Fashion-MNIST as NumPy arrays: read from IDX files, downloaded if need be, or made up."""

import fcntl
import gzip
import hashlib
import math
import struct
import urllib.request
import uuid
import zlib
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)


class DataError(Exception):
    """The data could not be fetched or read."""


class Split(NamedTuple):
    images: NDArray[np.float32]  # (n, 28, 28), from 0 to 1
    labels: NDArray[np.int32]  # (n,), from 0 to 9


class Dataset(NamedTuple):
    name: str
    mirrors: tuple[str, ...]
    md5s: tuple[str, ...]  # As published for the gzipped FILES, in that order.


MNIST = Dataset(
    "mnist",
    ("https://ossci-datasets.s3.amazonaws.com/mnist", "https://storage.googleapis.com/cvdf-datasets/mnist"),
    (
        "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "d53e105ee54ea40749a09fcbcd1e9432",
        "9fb629c4189551a2d022fa330f9573f3",
        "ec29112dd5afa0611ce80d1b7f02629c",
    ),
)
FASHION_MNIST = Dataset(
    "fashion-mnist",
    (
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
    ),
    (
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "25c81989df183df01b3e8a0aad5dffbe",
        "bef4ecab320f06d8554ea6380940ec79",
        "bb300cfdad3c16e7a12a480ee83cd310",
    ),
)


def load(dataset: Dataset, folder: Path) -> tuple[Split, Split]:
    """Return the training and test sets from the IDX files in `folder`, or download them beneath it."""
    if not any(find(folder, name) for name in FILES):
        # Both data sets use the same file names, so each gets a folder of its own.
        folder /= dataset.name
        download(dataset, folder)
    return read_split(folder, *FILES[:2]), read_split(folder, *FILES[2:])


def synthetic() -> tuple[Split, Split]:
    """Return small training and test sets, the same in every process: ten patterns under noise."""
    rng = np.random.default_rng(0)
    patterns = rng.random((10, 28, 28)) < 0.2

    def draw(size: int) -> Split:
        labels = rng.integers(10, size=size, dtype=np.int32)
        flipped = rng.random((size, 28, 28)) < 0.2
        return Split((patterns[labels] ^ flipped).astype(np.float32), labels)

    return draw(2400), draw(500)


def find(folder: Path, name: str) -> Path | None:
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)


def read_split(folder: Path, images_name: str, labels_name: str) -> Split:
    images, labels = read_idx(folder, images_name), read_idx(folder, labels_name)
    if labels.ndim != 1 or images.shape != (len(labels), 28, 28):
        raise DataError(f"{folder}: expected a label per 28x28 image, got {labels.shape} for {images.shape}")
    return Split(np.divide(images, 255, dtype=np.float32), labels.astype(np.int32))


def read_idx(folder: Path, name: str) -> NDArray[np.uint8]:
    """Read an IDX file of unsigned bytes, gzipped or not."""
    path = find(folder, name)
    if path is None:
        raise DataError(f"{folder} has neither {name} nor {name}.gz")
    try:
        raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        magic, dimensions = struct.unpack_from("3sB", raw)
        if magic != b"\0\0\x08":
            raise DataError(f"{path} is not an IDX file of unsigned bytes")
        shape = struct.unpack_from(f">{dimensions}I", raw, 4)
    except (OSError, EOFError, zlib.error, struct.error) as error:
        raise DataError(f"cannot read {path}: {error}") from error
    values = np.frombuffer(raw, np.uint8, offset=4 + 4 * dimensions)
    if values.size != math.prod(shape):
        raise DataError(f"{path} holds {values.size} values, but its header says {math.prod(shape)}")
    return values.reshape(shape)


def download(dataset: Dataset, folder: Path) -> None:
    """Fetch the files that `folder` lacks. Of the ranks that share it, one fetches and the rest wait."""
    if all(find(folder, name) for name in FILES):
        return  # Without taking the lock, so that the volume may be read-only.
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name, md5 in zip(FILES, dataset.md5s, strict=True):
            if not find(folder, name):
                # A name of its own, since some network volumes do not share locks between hosts.
                partial = folder / f".{uuid.uuid4().hex}.partial"
                partial.write_bytes(fetch(dataset.mirrors, f"{name}.gz", md5))
                partial.replace(folder / f"{name}.gz")


def fetch(mirrors: tuple[str, ...], name: str, md5: str) -> bytes:
    """Return the file from the first mirror that has it intact."""
    failures = []
    for url in (f"{mirror}/{name}" for mirror in mirrors):
        try:
            with urllib.request.urlopen(url, timeout=30) as response:
                body: bytes = response.read()
        except (OSError, HTTPException) as error:
            failures.append(f"{url}: {error}")
            continue
        found = hashlib.md5(body, usedforsecurity=False).hexdigest()
        if found == md5:
            return body
        failures.append(f"{url}: the checksum is {found}, not {md5}")
    advice = "put the IDX files in --data-dir, or pass --synthetic"
    raise DataError("\n  ".join([f"cannot download {name}; {advice}", *failures]))
