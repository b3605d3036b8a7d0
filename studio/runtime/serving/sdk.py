"""The one way in to a2a-sdk, which is an extra."""

import os
import sys
from importlib.util import find_spec

REQUIREMENTS = (
    "a2a-sdk>=1.4.1,<2",
    "httpx>=0.28,<1",
    "langgraph-checkpoint>=4.1,<5",
    "langgraph-checkpoint-sqlite>=3.0,<4",
)
# The first is not in a2a-sdk 0.3, which many projects still have.
_NEEDED = ("a2a.compat", "langgraph.checkpoint.sqlite")
_TELEMETRY = "OTEL_INSTRUMENTATION_A2A_SDK_ENABLED"


def require_sdk() -> None:
    """Call this before importing a2a. The SDK's own spans are off, unless asked for."""
    if not all(map(_is_installed, _NEEDED)):
        # By the libraries' own names, as flow-eval-studio is on no package index.
        names = " ".join(f'"{requirement}"' for requirement in REQUIREMENTS)
        raise ImportError(
            "A2A needs the libraries of the `serve` extra. "
            f"Install them with: python -m pip install {names}"
        )
    # The SDK reads this once, on import.
    asked_for = os.environ.setdefault(_TELEMETRY, "false").lower() == "true"
    if not asked_for and (telemetry := sys.modules.get("a2a.utils.telemetry")):
        telemetry.disable_tracing()


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False
