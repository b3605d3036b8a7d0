"""Whether to ask an endpoint again, and when."""

import math
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

MAX_TRIES = 4
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 300.0

_PASSING = (408, 409, 425, 429, 500, 502, 503, 504, 529)
# HTTP and database clients have such errors of their own, with no base class in common.
_CUT_OFF = re.compile("Timeout|Connection|Transport|Disconnect")


def may_pass(status: int) -> bool:
    return status in _PASSING


def is_cut_off(error: BaseException) -> bool:
    """Whether another library's error is one of the connection, and not of what was sent."""
    return any(_CUT_OFF.search(kind.__name__) for kind in type(error).__mro__)


def pause_before_retry(tries: int, headers: Mapping[str, str], deadline: float) -> float | None:
    """Seconds to wait after `tries` failures. None if a retry can't be in time, or is too many."""
    pause = _asked_pause(headers)
    if pause is None:
        # Spread out, so that calls which failed together don't come back together.
        pause = FIRST_PAUSE_SECONDS * 2 ** (tries - 1) * (0.75 + os.urandom(1)[0] / 510)
    in_time = pause <= LONGEST_PAUSE_SECONDS and time.perf_counter() + pause < deadline
    return pause if in_time and tries < MAX_TRIES else None


def _asked_pause(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(ValueError):
            if 0 <= (seconds := float(headers.get(name, "")) * unit) < math.inf:
                return seconds
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(0.0, mktime_tz(date) - time.time())
    return None
