"""What a job is made from, lowest first, and the one merge that folds it."""
