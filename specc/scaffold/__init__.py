"""`specc init`: the files of a new project."""

from specc.scaffold.starter import Started, init

__all__ = ["Started", "init"]
