"""Storage, import and analysis of calls, and the pages that show them."""
