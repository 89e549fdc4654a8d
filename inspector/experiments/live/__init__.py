"""Runs that spend money: planned, confirmed, reserved, sent and recorded, in that order."""
