"""Bytes to calls. `reading.read_logs` is the way in, and `native.write` the way out."""
