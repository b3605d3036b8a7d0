"""The one way in to a2a-sdk, which is an extra."""

import os
import sys
from importlib.util import find_spec

_NEEDED = ("a2a", "langgraph.checkpoint.sqlite")
_TELEMETRY = "OTEL_INSTRUMENTATION_A2A_SDK_ENABLED"


def require_sdk() -> None:
    """Call this before importing a2a. The SDK's own spans are off, unless asked for."""
    if missing := [name for name in _NEEDED if find_spec(name) is None]:
        raise ImportError(
            f"A2A needs the `serve` extra, and {missing[0]} is not installed. In your checkout of "
            'Flow Eval Studio, run: pip install ".[serve]"'
        )
    # The SDK reads this once, on import.
    asked_for = os.environ.setdefault(_TELEMETRY, "false").lower() == "true"
    if not asked_for and (telemetry := sys.modules.get("a2a.utils.telemetry")):
        telemetry.disable_tracing()
