"""Builds Jobs from short cases, and asks the real API server about them."""

import pytest
import yaml

from specc.checks.kubernetes import check_job
from specc.diagnostics import dotted

NAME = "run-node-0"
LEVELS = {
    "job": ("spec",),
    "template": ("spec", "template"),
    "pod": ("spec", "template", "spec"),
    "container": ("spec", "template", "spec", "containers", 0),
}


def server_verdict(plane, job):
    """Why the server refuses `job`, or a pod made from it; None if it takes both."""
    # JobSet takes only these from the template.
    metadata = {key: job.get("metadata", {}).get(key) for key in ("labels", "annotations")} | {"name": NAME}
    manifest = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": job.get("spec", {})}
    url = f"{plane.path(manifest)}?dryRun=All&fieldValidation=Strict"
    try:
        status, stored = plane.request("POST", url, manifest)
    except ConnectionResetError:
        # The request's handler panics on a success policy without completions.
        if "successPolicy" in manifest["spec"] and "completions" not in manifest["spec"]:
            return "the server hung up"
        raise
    if status != 201:
        return stored["message"]
    template = stored["spec"]["template"]
    kept = {key: template["metadata"].get(key) for key in ("labels", "annotations", "finalizers")}
    # A real cluster's admission plugin fills in the service account.
    spec = {"serviceAccountName": "default", **template["spec"]}
    return plane.dry_run({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": NAME, **kept}, "spec": spec})


def job_with(level, fields):
    """A minimal Job with `fields`, the inside of a YAML flow mapping, set at `level`. Null removes one."""
    pod = {"restartPolicy": "Never", "containers": [{"name": "node", "image": "train"}]}
    spec = {"parallelism": 4, "completions": 4, "completionMode": "Indexed", "template": {"spec": pod}}
    place = job = {"spec": spec}
    for step in LEVELS[level]:
        place = place[step]
    for key, value in yaml.safe_load(f"{{{fields}}}").items():
        place[key] = value
        if value is None:
            del place[key]
    return job


def table(level, *cases):
    """A test class for cases of (fields, "rule path"), with paths from `level`. None marks a valid case."""

    @pytest.mark.parametrize(("fields", "expected"), cases, ids=[fields[:90] for fields, _ in cases])
    class Table:
        def test_finding(self, fields, expected):
            prefix = f"{dotted(LEVELS[level])}."
            findings = check_job(job_with(level, fields))
            found = [f"{each.rule.id} {dotted(each.path).removeprefix(prefix)}" for each in findings]
            assert found == ([expected] if expected else [])

        def test_server_agrees(self, cluster, fields, expected):
            refusal = server_verdict(cluster(), job_with(level, fields))
            assert bool(refusal) == bool(expected), refusal
            assert "cannot be handled" not in (refusal or ""), "the case has a field that the schema refuses"

    return Table
