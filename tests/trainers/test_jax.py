import pytest

FLAGS = ("--synthetic", "--epochs=1")


@pytest.mark.parametrize(
    ("example", "script", "nodes", "devices"),
    [
        pytest.param("jax-mnist", "jax_mnist", 3, 1, id="3 nodes, which do not divide the batch"),
        pytest.param("jax-tpu", "jax_cnn", 2, 4, id="a v5e-8, of 2 hosts with 4 devices"),
    ],
)
def test_nodes_train_the_model_that_one_process_trains(train, example, script, nodes, devices):
    [alone] = train("jax-mnist", *FLAGS, nodes=1, overrides=[f"script=trainers.{script}", "packages=null"])
    ranks = train(example, *FLAGS)

    assert alone["devices"] == 1
    assert [(r["rank"], r["devices"]) for r in ranks] == [(n, nodes * devices) for n in range(nodes)]
    assert len({r["param_digest"] for r in ranks}) == 1
    assert ranks[0]["param_norm"] == pytest.approx(alone["param_norm"], rel=1e-5)
    assert ranks[0]["test_loss"] == pytest.approx(alone["test_loss"], rel=1e-3)
    assert ranks[0]["test_accuracy"] == pytest.approx(alone["test_accuracy"], abs=0.003)
    assert 0.9 < alone["test_accuracy"] <= 1


def test_a_long_epoch_on_many_cpu_devices_does_not_deadlock(train):
    eight = ["script=trainers.jax_cnn", "accelerator=a100-80gb:8"]
    [metrics] = train("jax-a100", *FLAGS, "--batch-size=16", nodes=1, overrides=eight)

    assert metrics["devices"] == 8
    assert metrics["test_accuracy"] > 0.9


@pytest.mark.parametrize(("trainer", "nodes"), [("2.3", 3), ("2.1", 2)])
def test_all_reduce_counts_every_device(train, trainer, nodes):
    ranks = train("jax-a100", nodes=nodes, trainer=trainer, overrides=["accelerator=a100-80gb:2"])

    assert ranks == [{"rank": n, "processes": nodes, "devices": 2 * nodes, "sum": 2 * nodes} for n in range(nodes)]
