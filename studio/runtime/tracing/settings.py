"""What the environment says about tracing, and what is wrong with it."""

import os
import re
from collections.abc import Sequence

from studio.runtime.credentials import is_web_address

BACKEND = "TRACE_BACKEND"
CAPTURE_CONTENT = "TRACE_CAPTURE_CONTENT"
JSONL_PATH = "TRACE_JSONL_PATH"
_PLAYGROUND = "STUDIO_PLAYGROUND"

_SWITCH = {
    **dict.fromkeys(("true", "1", "yes", "on"), True),
    **dict.fromkeys(("false", "0", "no", "off", ""), False),
}


class TraceConfigError(RuntimeError):
    """A trace backend can't be made as configured. The message gives the cure, and no secret."""


def setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def capture_setting(stated: bool | None) -> bool:
    if isinstance(stated, bool):
        return stated
    if stated is not None:
        raise TypeError(f"capture_content must be True or False, not {type(stated).__name__}.")
    if (word := setting(CAPTURE_CONTENT).lower()) not in _SWITCH:
        raise TraceConfigError(f"{CAPTURE_CONTENT} is {word[:40]!r}. Set it to true or false.")
    return _SWITCH[word]


def checked_url(name: str, url: str) -> str:
    """The address of a receiver, with no slash at its end."""
    if not is_web_address(url := url.strip()):
        raise TraceConfigError(f"{name} must be an address that starts with http:// or https://.")
    return url.rstrip("/")


def require_extra(extra: str, requirements: Sequence[str]) -> None:
    """Refuse a backend whose libraries are missing or too old, without paying for their import."""
    if not all(map(_is_met, requirements)):
        # By the libraries' own names, as flow-eval-studio is on no package index.
        names = " ".join(f'"{requirement}"' for requirement in requirements)
        raise TraceConfigError(
            f"The {extra} trace backend needs the libraries of the `{extra}` extra. "
            f"Install them with: python -m pip install {names}"
        )


def _is_met(requirement: str) -> bool:
    from importlib import metadata

    name, _, bounds = requirement.partition(">=")
    try:
        return _release(metadata.version(name)) >= _release(bounds)
    except metadata.PackageNotFoundError:
        return False


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]


def keep_traces_local() -> None:
    """For the Playground: from now on, this process and its children use only local backends."""
    os.environ[_PLAYGROUND] = "1"


def traces_stay_local() -> bool:
    return _PLAYGROUND in os.environ
