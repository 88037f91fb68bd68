"""These tests make nodes and accounts, so they have an API server to themselves, with RBAC on."""

import itertools
import json

import pytest

from specc.cluster import client, credentials
from tests.cluster.stage import Stage
from tests.cluster.stand_ins import Proxy, serving
from tests.support.control_plane import LOOPBACK, api_server, etcd

_numbers = itertools.count()


@pytest.fixture(autouse=True)
def no_default_cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(credentials, "SERVICE_ACCOUNT", str(tmp_path / "account"))
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "POD_NAMESPACE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(client, "PAUSES", (0.01,) * len(client.PAUSES))


@pytest.fixture(scope="session")
def store(programs, tmp_path_factory):
    with etcd(programs, tmp_path_factory.mktemp("etcd")) as url:
        yield url


def _loose_crd(folder, group, version, kind, scope):
    plural = kind.lower() + ("es" if kind.endswith("s") else "s")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions}
    crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    (folder / plural).write_text(json.dumps(crd | {"metadata": {"name": f"{plural}.{group}"}}))
    return folder / plural


@pytest.fixture(scope="session")
def plane(shared, programs, store, tmp_path_factory):
    """Trainer 2.3's own CRDs. Kueue's and GKE's are stand-ins that take any fields."""
    folder = tmp_path_factory.mktemp("rbac")
    others = [
        _loose_crd(folder, "kueue.x-k8s.io", "v1beta2", "LocalQueue", "Namespaced"),
        _loose_crd(folder, "kueue.x-k8s.io", "v1beta2", "Workload", "Namespaced"),
        _loose_crd(folder, "cloud.google.com", "v1", "ComputeClass", "Cluster"),
    ]
    with api_server(programs, folder, store, rbac=True) as running:
        running.install_crds([*sorted((shared / "trainer/crds/2.3").glob("*.json")), *others])
        yield running


@pytest.fixture
def stage(plane, project, tmp_path_factory):
    yield Stage(plane, project, f"team-{next(_numbers)}", tmp_path_factory.mktemp("config"))
    plane.request("DELETE", "/api/v1/nodes")


@pytest.fixture
def proxy(stage):
    """From now on the stage's kubeconfig leads through it."""
    between = Proxy(stage.plane.kubeconfig)
    with serving(between.answer) as port:
        stage.use({"server": f"http://{LOOPBACK}:{port}"})
        yield between
