"""Trainer objects in hand-written files."""

from collections.abc import Iterable, Iterator

from specc.source.discovery import is_trainer_object
from specc.source.node import Node


def trainer_objects(documents: Iterable[Node]) -> Iterator[Node]:
    """Those among the documents, and among the items of any `List`."""
    for document in documents:
        kind = document.entries.get("kind")
        if kind and str(kind.value).endswith("List") and "items" in document.entries:
            yield from trainer_objects(document.entries["items"].items)
        elif is_trainer_object(document):
            yield document
