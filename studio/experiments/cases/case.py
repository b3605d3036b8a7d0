"""A valid case. The schema is its only definition, so its document stays plain JSON."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_ONLY_FOR_PEOPLE = ("description", "tags", "provenance")


@dataclass(frozen=True, slots=True)
class Case:
    file: str
    """From the project's root."""
    document: Mapping[str, Any]

    @property
    def key(self) -> str:
        return f"{self.document['context']['locale']}/{self.document['id']}"

    @property
    def digest(self) -> str:
        """Of all that can change a result."""
        telling = {k: v for k, v in self.document.items() if k not in _ONLY_FOR_PEOPLE}
        return hashlib.sha256(json.dumps(telling, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """An empty tuple chooses all."""

    locales: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Population:
    """discovered = valid + invalid, valid = excluded + selected, selected = single + multi."""

    discovered: int = 0
    valid: int = 0
    invalid: int = 0
    excluded: int = 0
    selected: int = 0
    repetitions: int = 1
    single_step: int = 0
    multi_step: int = 0
