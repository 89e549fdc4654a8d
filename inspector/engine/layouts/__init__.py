"""Layouts: the tools, system blocks and breakpoints that a kind of traffic shares."""
