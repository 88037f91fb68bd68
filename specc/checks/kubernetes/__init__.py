"""What the API server (1.34) refuses in Jobs, pods, claims and metadata, beyond their schemas.

The input has the right field names and types, but any field may be missing or empty.
"""

from specc.checks.kubernetes.claims import check_claim_spec
from specc.checks.kubernetes.env import check_env
from specc.checks.kubernetes.jobs import check_job
from specc.checks.kubernetes.metadata import check_annotations, check_labels, check_object_metadata

__all__ = [
    "check_annotations",
    "check_claim_spec",
    "check_env",
    "check_job",
    "check_labels",
    "check_object_metadata",
]
