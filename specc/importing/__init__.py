"""`specc import`: hand-written manifests become the shortest specs that give the same pods.

`keys` says what the spec's own keys can, `residue` puts the rest in `patch`, and `comparing` checks the outcome.
"""

from specc.importing.importer import Imported, ImportedSpec, import_manifests

__all__ = ["Imported", "ImportedSpec", "import_manifests"]
