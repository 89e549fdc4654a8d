"""Layouts found in the logs, reviews of changes to them, and comments."""
