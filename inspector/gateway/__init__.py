"""Checks of a gateway: two logs go in, and only the report of their differences is kept."""
