"""Files become trees of located values."""

from specc.source.node import BUILT_IN, PLAIN, QUOTED, UNSAFE, Node, Origin, Source, built_in, node_from
from specc.source.parser import parse
from specc.source.text import decode, display_name, read_source

__all__ = [
    "BUILT_IN",
    "PLAIN",
    "QUOTED",
    "UNSAFE",
    "Node",
    "Origin",
    "Source",
    "built_in",
    "decode",
    "display_name",
    "node_from",
    "parse",
    "read_source",
]
