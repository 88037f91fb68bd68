import pytest

FLAGS = ("--synthetic", "--epochs=1")


@pytest.mark.parametrize(
    ("module", "nodes", "devices"),
    [
        pytest.param("jax_mnist", 3, 1, id="3 nodes, which do not divide the batch"),
        pytest.param("jax_cnn", 2, 4, id="2 hosts of 4 devices, like a v5e-8"),
    ],
)
def test_nodes_train_the_model_that_one_process_trains(jax_job, module, nodes, devices):
    [alone] = jax_job(module, *FLAGS)
    ranks = jax_job(module, *FLAGS, nodes=nodes, devices=devices)

    assert [(r["rank"], r["devices"]) for r in ranks] == [(n, nodes * devices) for n in range(nodes)]
    assert len({r["param_digest"] for r in ranks}) == 1
    assert ranks[0]["param_norm"] == pytest.approx(alone["param_norm"], rel=1e-5)
    assert ranks[0]["test_loss"] == pytest.approx(alone["test_loss"], rel=1e-3)
    assert ranks[0]["test_accuracy"] == pytest.approx(alone["test_accuracy"], abs=0.003)
    assert 0.9 < alone["test_accuracy"] <= 1


def test_a_long_epoch_on_many_cpu_devices_does_not_deadlock(jax_job):
    [metrics] = jax_job("jax_cnn", *FLAGS, "--batch-size=16", devices=8)

    assert metrics["test_accuracy"] > 0.9


@pytest.mark.parametrize(("nodes", "devices"), [(1, 1), (3, 2)])
def test_all_reduce_counts_every_device(jax_job, nodes, devices):
    ranks = jax_job("jax_allreduce", nodes=nodes, devices=devices)

    total = nodes * devices
    assert ranks == [{"rank": n, "processes": nodes, "devices": total, "sum": total} for n in range(nodes)]
