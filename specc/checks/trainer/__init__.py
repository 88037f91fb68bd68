"""What Trainer's CRDs and webhooks, and then JobSet's, refuse."""
