import os

import pytest

from specc import UsageError
from specc.local.mounts import relocate

READ = """
    import json, pathlib, sys
    print(json.dumps({"texts": [pathlib.Path(path).read_text() for path in sys.argv[1:]]}))
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/data", "/data/mine"),
        ("--dir=/data/a,/data/cache/b", "--dir=/data/mine/a,/fast/b"),
        ('dirs:=["/data"]', 'dirs:=["/data/mine"]'),
        ("cat '/data/a' >/data/b", "cat '/data/mine/a' >/data/mine/b"),
        ("file:///data/a", "file:///data/mine/a"),
        *((text, text) for text in ("/database", "/data.old", "./data", "/x/data", "s3://data/a", '"$HOME"/data')),
    ],
)
def test_only_whole_mount_paths_are_replaced(text, expected):
    assert relocate(text, {"/data": "/data/mine", "/data/cache": "/fast"}) == expected


def test_a_volume_is_the_folder_given_for_it(run, project):
    keys = {"volumes": {"/data": {"pvc": "sets"}, "/keys": {"secret": "login"}}, "args": ["/data/a", "/keys/user"]}
    project.write({"my data/a": "rows", "login.env": "user=ann\n"})

    with pytest.raises(UsageError, match=r"/data is the claim sets: pass --volume /data=FOLDER; /keys is the Secret"):
        run(keys, READ)
    done = run(keys, READ, volumes={"/data/": "my data"}, secrets={"login": "login.env"})

    assert done.reports == [{"texts": ["rows", "ann"]}]
    assert done.notes[1:] == []


def test_a_volume_that_no_argument_names_is_pointed_out(run):
    done = run({"volumes": {"/data": {"pvc": "sets"}}}, volumes={"/data": "."})

    assert done.notes[1].startswith("no argument or variable names /data")


def test_each_pod_has_its_own_scratch_space_which_ends_with_the_run(run):
    script = "import json, os; os.mkdir(os.environ['S'] + '/once'); print(json.dumps({'at': os.environ['S']}))"

    reports = run({"nodes": 2, "volumes": {"/scratch": {"empty_dir": True}}, "env": {"S": "/scratch"}}, script).reports

    assert [os.path.exists(report["at"]) for report in reports] == [False, False]


def test_shipped_files_arrive_byte_for_byte_and_a_script_can_be_run(run, project):
    project.write({"go.sh": "#!/bin/sh\nod -An -tx1 blob.bin\n", "blob.bin": b"\xff\0\r\n"})

    done = run({"script": None, "command": ["./go.sh"], "files": ["go.sh", "blob.bin"]})

    assert [line.split() for _, line in done.lines] == [["ff", "00", "0d", "0a"]]


def test_a_folder_stands_in_for_the_images_own(run, project):
    keys = {"ship": False, "image": "ours:1"}

    assert "No module named train" in run(keys, "print('baked in')").output
    assert run(keys, "print('baked in')", workdir=project.root).lines == [("node-0", "baked in")]


def test_a_download_can_be_a_local_folder(run, project):
    keys = {"model": "s3://bucket/model", "args": ["/workspace/model/a"]}
    project.write({"weights/a": "tuned"})

    with pytest.raises(UsageError, match="s3://bucket/model is not downloaded here: pass --volume /workspace/model="):
        run(keys, READ)
    assert run(keys, READ, volumes={"/workspace/model": "weights"}).reports == [{"texts": ["tuned"]}]
