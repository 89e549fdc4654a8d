"""A finding as one short Markdown task, for a ticket or a coding agent. `task.py` puts it together."""
