import time


def wait_until(condition, what="the condition", seconds=60, pause=0.05):
    """Poll until `condition()` is true, and give its value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(pause)
    return value
