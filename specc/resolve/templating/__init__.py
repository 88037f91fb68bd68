"""Variables and `{{ expressions }}`."""
