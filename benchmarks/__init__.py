"""specc beside its peers."""
