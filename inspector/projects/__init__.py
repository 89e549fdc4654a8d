"""Projects, members, tokens, and the one place where access is decided."""
