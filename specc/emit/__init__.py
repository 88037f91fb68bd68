"""A Job becomes manifests. What is emitted decides every job's name, so it changes only with a new format."""

from specc.emit.trainjob import Emitted, Emitter

__all__ = ["Emitted", "Emitter"]
