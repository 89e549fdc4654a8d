"""Tell people when a regression begins and ends, and give Prometheus its metrics.

An alert, its deliveries and their jobs are saved in one transaction, so a restart neither loses nor doubles one. Only
when a receiver takes a message and that is never recorded, it is sent again, with the same id.
"""
