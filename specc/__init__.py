"""Compile training specs into Kubeflow Trainer manifests."""

__version__ = "0.1.0"
