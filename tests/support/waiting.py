import time


def eventually(check, seconds=30):
    """The first true result of `check`. The limit is a guard against hanging, not a target."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return result
