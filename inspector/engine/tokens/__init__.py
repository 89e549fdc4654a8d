"""Token counts without the API.

Anthropic publishes no tokenizer, so features of each block are multiplied by weights that benchmarks/fit_tokens.py
fits. Nothing is fetched: a linked image counts as 1000 by 750 pixels, and a linked document as one page.
"""
