"""OTLP over HTTP. `wire` speaks the protocol, `exports` picks out what tells of calls, and `joining` makes calls."""
