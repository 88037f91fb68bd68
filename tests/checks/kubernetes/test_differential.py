"""Our verdict on random edits of valid Jobs is the API server's. SPECC_MUTANTS sets how many."""

import os
from pathlib import Path
from random import Random

import pytest
import yaml

from specc.checks.kubernetes import check_job
from tests.checks.kubernetes.verdicts import server_verdict
from tests.support.mutants import mutate

MUTANTS = int(os.environ.get("SPECC_MUTANTS", 400))
# The schema or the cluster's own objects decide these, not the checks.
OUT_OF_SCOPE = ("cannot be handled as a Job", "no PriorityClass with name", 'RuntimeClass "')


def load(name):
    return yaml.safe_load(Path(__file__).with_name(name).read_text())


@pytest.mark.parametrize(("name", "share"), [("rich_job.yaml", 0.8), ("rare_job.yaml", 0.2)])
def test_mutants_get_the_servers_verdict(cluster, name, share):
    job, rng = load(name), Random(name)
    assert server_verdict(cluster(), job) is None
    assert not list(check_job(job))
    disagreements, refused = [], []
    while len(refused) < MUTANTS * share:
        mutant, edit = mutate(rng, job)
        theirs, ours = server_verdict(cluster(), mutant), [each.message for each in check_job(mutant)]
        if theirs and any(phrase in theirs for phrase in OUT_OF_SCOPE):
            continue
        refused.append(bool(theirs))
        if bool(theirs) != bool(ours):
            disagreements.append(f"{edit}\n    {theirs or ours}")
    print(f"{name}: {len(refused)} mutants, {sum(refused)} refused, {len(disagreements)} disagreements")
    assert not disagreements, "\n".join(disagreements)
    assert any(refused) and not all(refused)


@pytest.mark.parametrize("name", ["rich_job.yaml", "rare_job.yaml"])
def test_piled_up_edits_never_raise(name):
    rng = Random(name)
    for _ in range(5):
        job = load(name)
        for _ in range(60):
            job, _ = mutate(rng, job or load(name))
            assert all(finding.message for finding in check_job(job))
