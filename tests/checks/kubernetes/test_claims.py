import pytest

from specc.checks.kubernetes import check_claim_spec
from specc.diagnostics import dotted

VALID = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
SEED = {"kind": "PersistentVolumeClaim", "name": "seed"}

pytestmark = pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"storageClassName": ""}, None),
        ({"dataSource": {"kind": "Unsupported", "name": ""}}, None),
        ({"dataSourceRef": SEED | {"namespace": "A"}}, None),
        ({"accessModes": []}, "accessModes"),
        ({"accessModes": ["RWX"]}, "accessModes[0]"),
        ({"accessModes": ["ReadWriteOncePod", "ReadOnlyMany"]}, "accessModes"),
        ({"resources": {}}, "resources.requests.storage"),
        ({"resources": {"requests": {"storage": 0}}}, "resources.requests.storage"),
        ({"storageClassName": "Fast"}, "storageClassName"),
        ({"volumeMode": ""}, "volumeMode"),
        (
            {"selector": {"matchExpressions": [{"key": "a", "operator": "Gt"}]}},
            "selector.matchExpressions[0].operator",
        ),
        ({"dataSource": SEED | {"name": ""}}, "dataSource.name"),
        ({"dataSourceRef": {"kind": "VolumeSnapshot", "name": "a"}}, "dataSourceRef.kind"),
        ({"dataSource": SEED, "dataSourceRef": SEED | {"name": "other"}}, "dataSource"),
    ],
)


def test_finding(fields, expected):
    found = [(each.rule.id, dotted(each.path)) for each in check_claim_spec(VALID | fields, ())]
    assert found == ([("volume-claim", expected)] if expected else [])


def test_server_agrees(cluster, fields, expected):
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "a"}}
    refusal = cluster().dry_run({**claim, "spec": VALID | fields})
    assert bool(refusal) == bool(expected), refusal
