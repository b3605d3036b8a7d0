"""The policy that a score belongs to."""

import sys
import weakref
from contextlib import suppress
from typing import Any, NamedTuple

from studio.runtime.evaluation.fingerprint import Fingerprint, attributes_of, source_of
from studio.runtime.evaluation.origin import origin_of
from studio.runtime.evaluation.policy import assignment_line, definition_digest, digest_text
from studio.runtime.evaluation.spec import Spec


class Policy(NamedTuple):
    id: str
    definition_digest: str | None
    variant: str | None


class _Code(NamedTuple):
    digest: str
    definition: str | None


# By id, since an evaluator may be unhashable, or equal to another.
_known: dict[int, _Code] = {}
_kept: dict[int, object] = {}
_MAX_KEPT = 1024


def policy_of(spec: Spec) -> Policy:
    """Digest the variant, the threshold, the source and the arguments it was made with."""
    code = _known.get(id(spec.evaluator)) or _remember(spec.evaluator)
    variant = spec.policy_variant
    policy_id = digest_text(ascii((spec.name, variant, spec.threshold, code.digest)))
    return Policy(policy_id, code.definition, variant)


def _remember(evaluator: object) -> _Code:
    """Read an evaluator once, before its first call can change its counters or caches."""
    try:
        code = _read(evaluator)
    except Exception:
        # The user's object, which may refuse to be read. Its scores still need a policy.
        code = _Code(type(evaluator).__qualname__, None)
    try:
        weakref.finalize(evaluator, _known.pop, id(evaluator), None)
    except TypeError:
        _keep(evaluator)
    return _known.setdefault(id(evaluator), code)


def _keep(evaluator: object) -> None:
    """Hold an object with slots, whose end we can't see, so that no other takes its id."""
    _kept[id(evaluator)] = evaluator
    if len(_kept) > _MAX_KEPT:
        with suppress(KeyError, RuntimeError):
            oldest = next(iter(_kept))
            _known.pop(oldest, None)
            del _kept[oldest]


def _read(evaluator: object) -> _Code:
    made_with: object
    if origin := origin_of(evaluator):
        # Otherwise that statement only happened to be running, as `graph = build()` may be.
        is_top_level = bool(_names_of(evaluator, origin.namespace))
        source = source_of(origin.filename, origin.namespace) if is_top_level else ""
        definition = definition_digest(source, origin.line)
        made_with = [origin.arguments, origin.keywords]
    else:
        definition = _definition_beside_class(evaluator)
        made_with = attributes_of(evaluator)
    fingerprint = Fingerprint().of([definition, type(evaluator), made_with])
    return _Code(digest_text(fingerprint), definition)


def _definition_beside_class(evaluator: object) -> str | None:
    """We don't see a duck-typed evaluator being made, so look for it in its class's module."""
    method = getattr(type(evaluator), "evaluate", None)
    module = sys.modules.get(type(evaluator).__module__)
    for namespace in (getattr(module, "__dict__", {}), getattr(method, "__globals__", {})):
        for name in _names_of(evaluator, namespace):
            source = source_of(namespace.get("__file__") or "", namespace)
            if (line := assignment_line(source, name)) is not None:
                return definition_digest(source, line)
    return None


def _names_of(evaluator: object, namespace: dict[str, Any]) -> list[str]:
    return [name for name, value in list(namespace.items()) if value is evaluator]
