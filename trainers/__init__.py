"""Example training programs. They do not import specc, so they can be copied into any project."""
