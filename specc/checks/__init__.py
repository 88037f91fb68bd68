"""The verdict of the cluster, offline."""
