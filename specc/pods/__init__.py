"""A model of Trainer's controller: from a TrainJob and its runtime to the objects that it would create."""

from specc.pods.controller import Expansion, expand
from specc.pods.jobs import jobs_of
from specc.pods.trace import trace

__all__ = ["Expansion", "expand", "jobs_of", "trace"]
