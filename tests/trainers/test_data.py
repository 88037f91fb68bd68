import gzip
import hashlib
import struct
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

np = pytest.importorskip("numpy")

from trainers.data import FILES, DataError, Dataset, load, synthetic  # noqa: E402


def idx(array):
    return struct.pack(f">3sB{array.ndim}I", b"\0\0\x08", array.ndim, *array.shape) + array.tobytes()


IMAGES = np.random.default_rng(0).integers(256, size=(5, 28, 28), dtype=np.uint8)
LABELS = np.array([3, 1, 4, 1, 5], np.uint8)
PLAIN = dict(zip(FILES, map(idx, (IMAGES[:3], LABELS[:3], IMAGES[3:], LABELS[3:])), strict=True))
GZIPPED = {f"{name}.gz": gzip.compress(body) for name, body in PLAIN.items()}


def dataset(*mirrors, name="tiny"):
    return Dataset(name, mirrors, tuple(hashlib.md5(body).hexdigest() for body in GZIPPED.values()))


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, body in files.items():
        (folder / name).write_bytes(body)


def assert_complete(splits):
    train, test = splits
    assert (train.labels.tolist(), test.labels.tolist()) == ([3, 1, 4], [1, 5])
    assert train.images.dtype == np.float32
    np.testing.assert_allclose(np.concatenate([train.images, test.images]), IMAGES / 255, rtol=1e-6)


class Mirror(BaseHTTPRequestHandler):
    """Serves /MOOD/FILE, where MOOD says what goes wrong."""

    def do_GET(self):
        _, mood, name = self.path.split("/")
        self.server.requests.append(name)
        if mood == "gone":
            return self.send_error(404)
        if mood == "slow":
            time.sleep(0.3)
        body = GZIPPED[name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"corrupt": body[::-1], "cut": body[:10]}.get(mood, body))

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("files", [PLAIN, GZIPPED], ids=["plain", "gzipped"])
@pytest.mark.parametrize("subfolder", ["", "tiny"])
def test_reads_files_that_are_there_and_writes_nothing(tmp_path, files, subfolder):
    write(tmp_path / subfolder, files)
    before = set(tmp_path.rglob("*"))

    assert_complete(load(dataset(), tmp_path))
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("replacement", "message"),
    [
        ({}, "has neither"),
        ({FILES[0]: b""}, "cannot read"),
        ({FILES[0]: b"<html></html>"}, "not an IDX file"),
        ({FILES[0]: PLAIN[FILES[0]][:-1]}, "holds 2351 values, but its header says 2352"),
        ({FILES[0]: idx(IMAGES)}, "a label per 28x28 image"),
        ({f"{FILES[0]}.gz": GZIPPED[f"{FILES[0]}.gz"][:50]}, "cannot read"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, replacement, message):
    write(tmp_path, {name: PLAIN[name] for name in FILES[1:]} | replacement)

    with pytest.raises(DataError, match=message):
        load(dataset(), tmp_path)


def test_downloads_each_data_set_once(tmp_path, server):
    for name in ("tiny", "tiny", "other"):
        assert_complete(load(dataset(f"{server.url}/good", name=name), tmp_path))

    assert server.requests == [*GZIPPED, *GZIPPED]


def test_an_interrupted_download_fetches_only_the_rest(tmp_path, server):
    first, *rest = GZIPPED
    write(tmp_path / "tiny", {first: GZIPPED[first]})

    assert_complete(load(dataset(f"{server.url}/good"), tmp_path))
    assert server.requests == rest


@pytest.mark.parametrize(
    ("mood", "message"), [("corrupt", "the checksum is"), ("cut", "IncompleteRead"), ("gone", "404")]
)
def test_a_bad_mirror_leaves_no_file_and_the_next_is_tried(tmp_path, server, mood, message):
    with pytest.raises(DataError, match=message):
        load(dataset(f"{server.url}/{mood}"), tmp_path)
    assert [path.name for path in (tmp_path / "tiny").iterdir()] == [".lock"]

    assert_complete(load(dataset(f"{server.url}/{mood}", f"{server.url}/good"), tmp_path))


def test_ranks_that_start_together_download_once(tmp_path, server):
    program = (
        "import pathlib, sys; from trainers.data import Dataset, load; "
        f"load({dataset(f'{server.url}/slow')!r}, pathlib.Path(sys.argv[1]))"
    )
    root = Path(__file__).parents[2]
    ranks = [subprocess.Popen([sys.executable, "-c", program, tmp_path], cwd=root) for _ in range(4)]

    assert [rank.wait(60) for rank in ranks] == [0] * 4
    assert server.requests == list(GZIPPED)


def test_synthetic_data_is_the_same_every_time():
    np.testing.assert_equal(synthetic(), synthetic())
