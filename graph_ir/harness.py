"""A harness node's settings: what `harnessed`, a criterion and each gate take, and what is wrong.

Reading, patching, checking and the inspector's form all follow the one table, `PARAMETERS`.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from graph_ir.model import Diagnostic, Location

HARNESSED = "harnessed"
CRITERION = "Criterion"
MAX_CRITERIA = 50
PERSONAL_DATA = ("email", "phone", "card", "national_id", "iban")
SCORE_NAME = "harness"
"""What each attempt is recorded as."""


@dataclass(frozen=True, slots=True)
class InCode:
    """A value that only a run would tell. No edit changes it."""

    code: str


Setting: TypeAlias = str | int | float | bool | tuple[str, ...] | InCode | None
Shape = Literal["text", "number", "flag", "names", "schema", "strategy", "code"]
"""A `schema` is held as JSON text, and a `strategy` as a top-level name of the policy file."""


@dataclass(frozen=True, slots=True)
class Parameter:
    shape: Shape
    expected: str = ""
    default: Setting = None
    accepts: Callable[[Setting], object] = lambda value: True
    required: bool = False
    positional: bool = False
    """Whether it may be passed by position. One that is also required is written so."""

    def is_valid(self, value: Setting) -> bool:
        if isinstance(value, InCode):
            return True
        if value is None:
            return self.default is None and not self.required
        return type(value) in _TYPES[self.shape] and bool(self.accepts(value))


_TYPES: dict[Shape, tuple[type, ...]] = {
    "text": (str,),
    "number": (int, float),
    "flag": (bool,),
    "names": (tuple,),
    "schema": (str,),
    "strategy": (str,),
    "code": (),
}


def _within(low: float, high: float = 1e300, *, whole: bool = False) -> Callable[[Setting], bool]:
    return lambda value: isinstance(value, int if whole else int | float) and low <= value <= high


def _words(longest: float = math.inf) -> Callable[[Setting], bool]:
    return lambda value: isinstance(value, str) and bool(value.strip()) and len(value) <= longest


def _count(default: int, most: int) -> Parameter:
    expected = f"a whole number from 0 to {most}"
    return Parameter("number", expected, default, _within(0, most, whole=True))


def _one_of(*choices: str) -> Parameter:
    expected = " or ".join(f'"{choice}"' for choice in choices)
    return Parameter("text", expected, choices[0], lambda value: value in choices)


def _is_provider(value: Setting) -> bool:
    return bool(re.fullmatch(r"[A-Za-z]\w*|https?://[^\s@/?#]+(/[^\s?#]*)?", str(value), re.A))


def _are_kinds(value: Setting) -> bool:
    return isinstance(value, tuple) and bool(value) and set(value) <= set(PERSONAL_DATA)


def _are_tools(value: Setting) -> bool:
    return isinstance(value, tuple) and bool(value) and all(name.strip() for name in value)


_SHARE = "a number from 0 to 1"
_KEY = Parameter("text", "the name of a state field", accepts=_words())
_MODEL = Parameter("text", "a model's name", accepts=_words())
_TOOLS = Parameter("names", "one or more names of tools", None, _are_tools, True, True)
_PRICE = Parameter("number", "the price of a million tokens, 0 or more", None, _within(0), True)

PARAMETERS: Mapping[str, Mapping[str, Parameter]] = {
    HARNESSED: {
        "threshold": Parameter("number", _SHARE, 0.8, _within(0, 1)),
        "max_retries": _count(2, 10),
        "judge_provider": Parameter(
            "text",
            "a prefix of variables such as JUDGE, or a base URL with no user, password or query",
            "JUDGE",
            _is_provider,
        ),
        "judge_model": _MODEL,
        "criteria_version": Parameter("text", "1 to 200 characters", "v1", _words(200)),
        "on_exhausted": _one_of("hold", "fail"),
        "on_bypassed": _one_of("hold", "fail", "pass"),
        "input_key": _KEY,
        "output_key": _KEY,
        "evidence_key": _KEY,
        "record_key": _KEY,
        "evidence": Parameter("code"),
        "tools": Parameter("code"),
        "max_tool_rounds": _count(6, 100),
        "max_transport_retries": _count(2, 10),
        "generator_model": _MODEL,
        "timeout_seconds": Parameter(
            "number", "a positive number of seconds", 120.0, _within(math.ulp(0))
        ),
    },
    CRITERION: {
        "name": Parameter("text", "1 to 100 characters", None, _words(100), True, True),
        "description": Parameter(
            "text", "words that say what a good answer does", None, _words(), True, True
        ),
        "weight": Parameter("number", "a number, 0 or more", 1.0, _within(0), positional=True),
        "required": Parameter("flag", "True or False", False, positional=True),
        "strategy": Parameter("strategy", "an evaluator, or left out for the judge"),
        "min_score": Parameter("number", _SHARE, None, _within(0, 1)),
    },
    "NoPersonalData": {
        "kinds": Parameter(
            "names",
            f"one or more of {', '.join(PERSONAL_DATA)}",
            PERSONAL_DATA,
            _are_kinds,
            positional=True,
        )
    },
    "ForbiddenTools": {"tools": _TOOLS},
    "RequireApproval": {"tools": _TOOLS},
    "TokenLimit": {
        "max_tokens": Parameter(
            "number", "a whole number, 0 or more", None, _within(0, whole=True), True, True
        )
    },
    "CostLimit": {
        "max_cost": Parameter("number", "an amount, 0 or more", None, _within(0), True, True),
        "input_price": _PRICE,
        "output_price": _PRICE,
        "prices": Parameter("code"),
    },
    "JsonSchema": {"schema": Parameter("schema", "a JSON Schema", required=True, positional=True)},
}
GATES = tuple(kind for kind in PARAMETERS if kind not in (HARNESSED, CRITERION))


@dataclass(frozen=True)
class Settings:
    """The arguments of one call. Defaults are left out, so that equal settings compare equal."""

    kind: str = HARNESSED
    stated: Mapping[str, Setting] = field(default_factory=dict, hash=False)
    location: Location | None = field(default=None, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        stated = {
            name: value
            for name, value in self.stated.items()
            if not (
                value == self.parameters[name].default and self.parameters[name].is_valid(value)
            )
            and value is not None
        }
        object.__setattr__(self, "stated", stated)

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return PARAMETERS.get(self.kind, {})

    @property
    def unknown(self) -> tuple[str, ...]:
        return tuple(name for name, value in self.stated.items() if isinstance(value, InCode))

    def get(self, name: str) -> Setting:
        return self.stated.get(name, self.parameters[name].default)


@dataclass(frozen=True)
class Clause(Settings):
    """A criterion or a gate. With no `kind`, it stands for any number that can't be read."""

    code: str = ""
    """What the list says, if that isn't the call itself: such a clause can only be removed."""
    place: int | None = field(default=None, compare=False)
    """Its position in the list as read. A new one has none."""


@dataclass(frozen=True)
class Harness(Settings):
    criteria: tuple[Clause, ...] = ()
    gates: tuple[Clause, ...] = ()
    fixed: frozenset[str] = frozenset()
    """Which of `criteria` and `gates` isn't a list written in the call, and so can't be edited."""
    locked: Diagnostic | None = field(default=None, compare=False)
    """Why none of it can be edited safely, when it can't."""

    @property
    def strategies(self) -> tuple[str, ...]:
        """The policy file's evaluators that score its criteria."""
        found = (each.stated.get("strategy") for each in self.criteria)
        return tuple(dict.fromkeys(ref for ref in found if isinstance(ref, str)))


@dataclass(frozen=True, slots=True)
class Mistake:
    """What the runtime would refuse when the flow is loaded."""

    code: str
    message: str
    owner: Settings = field(compare=False)
    setting: str = ""


def mistakes_in(harness: Harness) -> Iterator[Mistake]:
    criteria = [each for each in harness.criteria if each.kind]
    if not harness.criteria:
        yield Mistake("no_criteria", "A harness needs a criterion. Add one.", harness, "criteria")
    if len(criteria) > MAX_CRITERIA:
        message = f"A harness takes up to {MAX_CRITERIA} criteria. Merge or remove some."
        yield Mistake("invalid_harness", message, harness, "criteria")
    for owner in (*criteria, harness, *harness.gates):
        for name, parameter in owner.parameters.items():
            if not parameter.is_valid(owner.get(name)):
                yield invalid(owner, name)
    names = [each.get("name") for each in criteria]
    for index, called in enumerate(names):
        if isinstance(called, str) and called in names[:index]:
            message = f"Two criteria are named {called!r}. Give each a name of its own."
            yield Mistake("duplicate_criterion", message, criteria[index], "name")
    if harness.criteria and all(each.kind and each.get("weight") == 0 for each in harness.criteria):
        message = "Every criterion has the weight 0. Give one of them more."
        yield Mistake("invalid_harness", message, criteria[0], "weight")
    record = harness.get("record_key")
    taken = (harness.get("input_key"), harness.get("output_key"), "messages")
    if isinstance(record, str) and record in taken:
        message = "The record needs a state field of its own. Choose another record_key."
        yield Mistake("invalid_harness", message, harness, "record_key")
    if "evidence" in harness.stated and isinstance(harness.get("evidence_key"), str):
        message = "The code gives evidence, and a harness can't have an evidence_key too. Drop one."
        yield Mistake("invalid_harness", message, harness, "evidence_key")


def invalid(owner: Settings, name: str) -> Mistake:
    whose = f" of {owner.kind}" if owner.kind in GATES else ""
    if owner.kind == CRITERION:
        called = owner.get("name")
        is_named = isinstance(called, str) and name != "name"
        whose = f" of the criterion {called!r}" if is_named else " of a criterion"
    message = f"The {name}{whose} must be {owner.parameters[name].expected}."
    return Mistake("invalid_harness", message, owner, name)
