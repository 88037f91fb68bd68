"""Says in the spec's own keys as much of a job as they can. A wrong guess costs only length: a patch corrects it."""

from specc.importing.keys.job import Subject, alternatives

__all__ = ["Subject", "alternatives"]
