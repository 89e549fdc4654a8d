"""Background work. The job table is the truth, and a Celery message carries only a job's id.

A message may be lost or arrive twice: a worker claims the row before it starts, and queued rows are sent again.
A running job holds a lease. When its worker dies the lease lapses, and the job is repeated if its handler is
repeatable, or else marked interrupted, so that nothing that costs money runs twice.
"""
