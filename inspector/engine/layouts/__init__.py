"""Layouts: the tools, system blocks and breakpoints that a kind of traffic shares.

Two calls are of one kind when their tool names and the words of their system prompts both overlap by 40%. A block whose
text keeps changing is volatile, and makes no new versions. An edit to the fixed text around a clock does.
"""
