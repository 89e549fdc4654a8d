"""The real command, which kills itself as `kill -9` would, at the moment that DIE_AT names."""

import os
import signal
import sys
from dataclasses import replace

PROGRAM = ("-m", "tests.alerts.dying")


def _die(*arguments):
    os.kill(os.getpid(), signal.SIGKILL)


def _then_die(function):
    def run(*arguments):
        try:
            function(*arguments)
        finally:
            _die()

    return run


def _arm(moment):
    from inspector.alerts import deliveries, detection
    from inspector.jobs import lifecycle
    from inspector.jobs.handlers import HANDLERS

    send, delivering = lifecycle.send, HANDLERS[deliveries.KIND]
    match moment:
        case "before the alert is committed":
            detection.update_alerts = _then_die(detection.update_alerts)
        case "before the broker is told":
            lifecycle.send = lambda job: _die() if job.kind == deliveries.KIND else send(job)
        case "before the request leaves":
            deliveries._send = _die
        case "before the answer is recorded":
            deliveries._send = _then_die(deliveries._send)
        case "before the job has ended":
            HANDLERS[deliveries.KIND] = replace(delivering, run=_then_die(delivering.run))


if __name__ == "__main__":
    from inspector.cli import main
    from inspector.web import startup

    startup.configure()
    _arm(os.environ["DIE_AT"])
    sys.exit(main())
