"""Manifests with the verdict that a cluster gave them, and the objects that Trainer made.

Each pair went through kube-apiserver 1.34, that Trainer version's own validation and expansion, JobSet 0.11's
webhook and the API server's check of each Job. `trap` marks what is accepted yet wrong; it is model-labelled.
"""

import json
from pathlib import Path

VERSIONS = ("2.1", "2.2", "2.3")
CASES = [
    case | {"version": version, "id": f"{version}-{case['name']}"}
    for version in VERSIONS
    for case in map(json.loads, (Path(__file__).parent.parent / f"data/cases-{version}.jsonl").read_text().splitlines())
]


def pair(case):
    [trainjob] = [manifest for manifest in case["manifests"] if manifest["kind"] == "TrainJob"]
    [runtime] = [manifest for manifest in case["manifests"] if manifest is not trainjob]
    return trainjob, runtime
