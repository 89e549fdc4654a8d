"""Record calls by standing between an application and the Claude API.

`forwarding` passes a call through and keeps a copy. From there on nothing is in the caller's way:

1. `scribe` masks the copy and writes it to the `spool`, a folder that needs no lock and outlives the process.
2. `courier` moves the spool into the database, where a worker on any machine can reach it, and queues a job.
3. `tasks` stores and analyses the calls under the project's lock, as an import does.

Steps 2 and 3 remove their input last, and can be repeated without storing a call twice.
"""
