"""Settings, URLs, the server, and pages that combine several apps."""
