from tests.support.control_plane import wait_until


def train_job(**spec):
    metadata = {"name": "a", "namespace": "made-on-demand"}
    return {
        "apiVersion": "trainer.kubeflow.org/v1alpha1",
        "kind": "TrainJob",
        "metadata": metadata,
        "spec": spec,
    }


def test_dry_run_is_strict(cluster):
    assert cluster().dry_run(train_job(runtimeRef={"name": "torch"})) is None
    assert "unknown field" in cluster().dry_run(train_job(runtimeRef={"name": "torch"}, nodes=2))


def test_kubectl_reaches_the_same_server(cluster):
    assert "jobsets.jobset.x-k8s.io" in cluster().kubectl("get", "crds", "-o", "name").stdout


def test_the_scheduler_considers_a_pod(cluster):
    plane = cluster()
    spec = {"nodeSelector": {"no": "such-node"}, "containers": [{"name": "a", "image": "a"}]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "considered"}, "spec": spec}
    plane.create(pod)
    url = f"{plane.path(pod)}/considered"
    with plane.scheduler():
        conditions = wait_until(lambda: plane.request("GET", url)[1]["status"].get("conditions"), "a verdict")
    plane.request("DELETE", url)
    assert conditions[0]["reason"] == "Unschedulable"
