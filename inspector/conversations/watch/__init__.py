"""Follow log files as they grow: `ingest --watch`.

A file whose reader `reads_by_line` is read from where it was left. Any other is read whole when it changes, and only
what differs is stored. A half-written JSON record waits, and a rotated file's last lines are read under its new name. A
batch of calls is saved together with its `WatchedFile`, so a kill stores nothing twice.
"""
