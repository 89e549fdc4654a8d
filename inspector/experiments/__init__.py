"""Drafts, simulated and live runs, and their comparison."""
