import pytest

from specc.checks.kubernetes import check_object_metadata
from specc.diagnostics import dotted

OWNER = {"apiVersion": "v1", "kind": "ConfigMap", "name": "a", "uid": "1", "controller": True}
CASES = [
    ({"name": "a.b", "finalizers": ["keep"], "annotations": {"A.b/C": "any text"}}, None),
    ({"generateName": "a-"}, None),
    ({"name": "a", "annotations": {"a": "x" * (256 * 1024 - 1)}}, None),
    ({"name": "a", "ownerReferences": [OWNER, OWNER]}, None),
    ({}, "object-name name"),
    ({"name": "A"}, "object-name name"),
    ({"generateName": "a."}, "object-name generateName"),
    ({"generateName": "a_-"}, "object-name generateName"),
    ({"name": "a", "namespace": "a.b"}, "object-name namespace"),
    ({"name": "a", "labels": {"A.b/c": "d"}}, "label labels.A.b/c"),
    ({"name": "a", "labels": {"a": "x" * 64}}, "label labels.a"),
    ({"name": "a", "annotations": {"a b": ""}}, "annotation annotations.a b"),
    ({"name": "a", "annotations": {"a": "", "b": "é" * 128 * 1024}}, "annotation annotations.b"),
    ({"name": "a", "finalizers": ["a b"]}, "ownership finalizers[0]"),
    ({"name": "a", "finalizers": ["orphan", "foregroundDeletion"]}, "ownership finalizers"),
    ({"name": "a", "ownerReferences": [OWNER | {"uid": ""}]}, "ownership ownerReferences[0].uid"),
    ({"name": "a", "ownerReferences": [OWNER | {"kind": "Event"}]}, "ownership ownerReferences[0].kind"),
    (
        {"name": "a", "ownerReferences": [OWNER, OWNER | {"uid": "2"}]},
        "ownership ownerReferences[1].controller",
    ),
]


def runtime(kind, metadata):
    spec = {"mlPolicy": {"numNodes": 1}}
    return {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}


@pytest.mark.parametrize(("metadata", "expected"), CASES)
def test_finding(metadata, expected):
    findings = check_object_metadata(metadata, (), namespaced=True)
    assert [f"{each.rule.id} {dotted(each.path)}" for each in findings] == ([expected] if expected else [])


@pytest.mark.parametrize("kind", ["TrainingRuntime", "ClusterTrainingRuntime"])
@pytest.mark.parametrize("metadata", [metadata for metadata, _ in CASES])
def test_server_agrees(cluster, kind, metadata):
    findings = list(check_object_metadata(metadata, (), namespaced=kind == "TrainingRuntime"))
    refusal = cluster().dry_run(runtime(kind, metadata))
    assert bool(refusal) == bool(findings), refusal
