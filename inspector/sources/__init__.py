"""Sources are what keeps sending calls: Capture, an OpenTelemetry exporter, the recorder and `ingest --watch`.

1. `endpoints` takes a batch, which `lines` or `otlp/` divides by source.
2. `receiving` encrypts it into the database and queues a job. Only then does the sender get its answer.
3. `storing` masks, stores and analyses the calls, on the recorder's threads. It can be repeated without harm.
4. `activity` notes when each source has calls, and `rhythm` says from that whether it has fallen silent.
"""
