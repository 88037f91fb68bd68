"""Results as text for people and for other programs. Nothing here prints."""
