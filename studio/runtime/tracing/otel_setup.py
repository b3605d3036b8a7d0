"""Setting OpenTelemetry up in a process that may be exiting already."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


def even_at_exit(set_up: Callable[[], T]) -> T:
    """A short script first sends at exit, when Python refuses the SDK's thread pool.

    The SDK runs its resource detectors in one, even as it is imported. We then run them in turn.
    """
    try:
        return set_up()
    except RuntimeError:
        from opentelemetry.sdk import resources

        pooled = resources.get_aggregated_resources
        resources.get_aggregated_resources = _detect_in_turn
        try:
            return set_up()
        finally:
            resources.get_aggregated_resources = pooled


def _detect_in_turn(
    detectors: Sequence[Any], initial_resource: Any = None, timeout: int = 5
) -> Any:
    resource = initial_resource
    for detector in detectors:
        resource = resource.merge(detector.detect())
    return resource
