"""The `prompt_cache` fixture for pytest. Every test run loads this package, so it imports nothing."""
