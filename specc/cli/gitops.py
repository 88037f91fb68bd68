"""`specc gitops`."""

import sys

import click

from specc.cli.options import current_project
from specc.cli.streams import write, write_diagnostics

_ARGOCD_PARTS = ("application", "health", "plugin", "sidecar", "plugin-application")


@click.command()
@click.argument("tool", type=click.Choice(["argocd", "flux"]))
@click.option("-t", "--target", metavar="NAME", help="The target. Default: the project's first.")
@click.option("--name", help="The Application's name, or the start of the Kustomizations'.")
@click.option("-n", "--namespace", help="For jobs that name none. With Flux it overrides theirs too.")
@click.option(
    "--repo", default="https://example.com/your/repository.git", metavar="URL", help="Argo CD: the repository."
)
@click.option("--image", default="registry.example.com/specc:1", help="Argo CD: the sidecar's image.")
@click.option("--only", multiple=True, type=click.Choice(_ARGOCD_PARTS), help="Argo CD: print only this part.")
@click.option("--source", default="flux-system", metavar="NAME", help="Flux: the GitRepository.")
def gitops(
    tool: str,
    target: str | None,
    name: str | None,
    namespace: str | None,
    repo: str,
    image: str,
    only: tuple[str, ...],
    source: str,
) -> None:
    """Print what Argo CD or Flux needs to apply this project.

    \b
    Examples:
      specc gitops argocd --repo https://example.com/ml.git --only application
      specc gitops flux -t prod -n training
    """
    from specc.gitops import argocd, flux
    from specc.gitops.wiring import as_text, wiring_of

    project = current_project()
    if project.problems:
        write_diagnostics(project.problems, sys.stderr)
        sys.exit(1)
    if tool == "flux":
        # Flux refuses an object that ends up with no namespace.
        every_job_has_one = namespace is None and any(
            "namespace" in layer.entries for layer in (project.target(target) if target else project.targets[0]).layers
        )
        wiring = wiring_of(project, target, name, repo, None if every_job_has_one else namespace or "default")
        write(as_text(list(flux.documents(wiring, source).values())))
    else:
        parts = argocd.documents(wiring_of(project, target, name, repo, namespace or "default"), image)
        write(as_text([parts[part] for part in only or parts]))
