"""The options that choose cases, and how their preflight is printed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from studio.experiments.cases.case import Population, Selection

_AGAIN = "May be repeated."

LocaleOption = Annotated[
    list[str] | None, Option("--locale", metavar="LOCALE", help=f"Only this locale. {_AGAIN}")
]
DeviceOption = Annotated[
    list[str] | None, Option("--device", metavar="NAME", help=f"Only this device. {_AGAIN}")
]
TagOption = Annotated[
    list[str] | None, Option("--tag", metavar="TAG", help=f"Only cases with this tag. {_AGAIN}")
]
CaseOption = Annotated[
    list[str] | None, Option("--case", metavar="[LOCALE/]ID", help=f"Only this case. {_AGAIN}")
]
RepetitionsOption = Annotated[
    int, Option("--repetitions", metavar="N", min=1, max=100, help="How often each case runs.")
]


def selection_of(
    locale: list[str] | None,
    device: list[str] | None,
    tag: list[str] | None,
    case: list[str] | None,
) -> Selection:
    from studio.experiments.cases.case import Selection

    return Selection(
        locales=tuple(locale or ()),
        devices=tuple(device or ()),
        tags=tuple(tag or ()),
        ids=tuple(case or ()),
    )


def population_words(counts: Population) -> str:
    times = "once" if counts.repetitions == 1 else f"{counts.repetitions} times"
    return (
        f"{counts.discovered:,} discovered: {counts.valid:,} valid, {counts.invalid:,} invalid. "
        f"{counts.excluded:,} excluded, {counts.selected:,} selected ({counts.single_step:,} "
        f"single-step, {counts.multi_step:,} multi-step), each to run {times}."
    )
