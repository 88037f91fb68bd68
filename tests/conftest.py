"""Fixtures that the whole suite shares: reference data and a real Kubernetes control plane."""

import os
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.control_plane import api_server, etcd
from tests.support.programs import install, missing_programs
from tests.support.projects import REPOSITORY, Project

IN_CI = os.environ.get("CI") == "true"

settings.register_profile("specc", deadline=None, derandomize=IN_CI)
settings.load_profile("specc")


def _forbid_skip(report):
    # CI has everything that the tests need, so a skip there would hide a broken setup.
    if IN_CI and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped when CI=true. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A scratch project, which is also the working folder."""
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)


@pytest.fixture(scope="session")
def shared():
    """The reference data beside the repository: upstream CRDs, recorded cases, public manifests."""
    folder = REPOSITORY.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder


@pytest.fixture(scope="session")
def programs():
    """The folder that holds etcd, kube-apiserver, kube-scheduler, kubectl, kustomize and flux."""
    if given := os.environ.get("SPECC_CONTROL_PLANE"):
        folder = Path(given).resolve() / "bin"
        if missing := missing_programs(folder):
            pytest.fail(f"SPECC_CONTROL_PLANE is set, but {folder} lacks {', '.join(missing)}")
        return folder
    return install(REPOSITORY / ".control-plane") or pytest.skip(
        "needs micromamba, mamba or conda to install a control plane, or one in $SPECC_CONTROL_PLANE/bin"
    )


@pytest.fixture(scope="session")
def cluster(shared, programs, tmp_path_factory):
    """`cluster(version)` is an API server with that Trainer version's CRDs, started on first use."""
    crds = shared / "trainer" / "crds"
    with ExitStack() as running:
        store = running.enter_context(etcd(programs, tmp_path_factory.mktemp("etcd")))

        @cache
        def start(version):
            trainer = sorted((crds / version).glob("*.json"))
            assert trainer, f"there are no CRDs for Trainer {version}"
            plane = running.enter_context(api_server(programs, tmp_path_factory.mktemp("kube"), store))
            plane.install_crds([*trainer, *crds.glob("jobset-*.json")])
            return plane

        yield lambda version="2.3": start(version)
