"""Where a cause begins or grows, against the past of its own application."""
