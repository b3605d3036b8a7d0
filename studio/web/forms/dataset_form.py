"""The form that starts a dataset run. Its fields come from an address too, so may hold anything."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from studio.experiments.cases.case import Selection
from studio.experiments.cases.preflight import MAX_REPETITIONS
from studio.experiments.runs.running import DEFAULT_CONCURRENCY, MAX_CONCURRENCY
from studio.workspace.errors import InvalidInput


@dataclass(frozen=True, slots=True)
class DatasetForm:
    """A ticked locale, device or tag is an option such as `locale:ko`."""

    options: Mapping[str, str]

    @property
    def name(self) -> str:
        return self.options.get("name", "").strip()

    @property
    def selection(self) -> Selection:
        return Selection(
            locales=self.ticked("locale"),
            devices=self.ticked("device"),
            tags=self.ticked("tag"),
            ids=tuple(re.findall(r"[^\s,]+", self.options.get("ids", ""))),
        )

    @property
    def repetitions(self) -> int:
        return self._count("repetitions", 1, MAX_REPETITIONS)

    @property
    def concurrency(self) -> int:
        return self._count("concurrency", DEFAULT_CONCURRENCY, MAX_CONCURRENCY)

    def ticked(self, kind: str) -> tuple[str, ...]:
        parts = (option.partition(":") for option in self.options)
        return tuple(sorted(value for own, _, value in parts if own == kind and value))

    def _count(self, option: str, default: int, most: int) -> int:
        typed = self.options.get(option, "").strip() or str(default)
        if not re.fullmatch(r"\d{1,9}", typed) or not 1 <= int(typed) <= most:
            raise InvalidInput(f"{option.capitalize()} must be a whole number from 1 to {most}.")
        return int(typed)


def options_for(selection: Selection, repetitions: int = 1) -> dict[str, str]:
    """What fills the form in with these."""
    ticked = {"locale": selection.locales, "device": selection.devices, "tag": selection.tags}
    options = {f"{kind}:{value}": "on" for kind, values in ticked.items() for value in values}
    options["ids"] = ", ".join(selection.ids)
    options["repetitions"] = str(repetitions) if repetitions > 1 else ""
    return {option: value for option, value in options.items() if value}
