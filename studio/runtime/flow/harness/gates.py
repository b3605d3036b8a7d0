"""Policy gates: conditions that code settles, and that no score can outweigh."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from studio.runtime.bounded_json import bounded_text
from studio.runtime.serving.parts import Content
from studio.runtime.verification.personal_data import KINDS, Kind, personal_data_in, texts_in


class Blocked(Exception):
    """A gate's refusal. The reason quotes nothing of a candidate, as the caller may read it."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code, self.reason = code, reason


@dataclass(frozen=True, slots=True)
class Usage:
    """The tokens of one call to a model."""

    model: str
    input_tokens: int
    output_tokens: int
    by_judge: bool = False
    is_estimated: bool = False


class Gate:
    """Each check raises `Blocked`, or returns."""

    def check_answer(self, answer: Content, value: object) -> None:
        """`value` is the answer as JSON if it is data, and else its text."""

    def check_tool(self, name: str, *, is_approved: bool) -> None:
        """Before the call."""

    def check_spending(self, usage: Sequence[Usage]) -> None:
        """Before a call, with the least that it will take as the last item."""


@dataclass(frozen=True, slots=True)
class NoPersonalData(Gate):
    kinds: Sequence[Kind] = KINDS

    def __post_init__(self) -> None:
        if unknown := [each for each in _names("kinds", self.kinds) if each not in KINDS]:
            raise ValueError(f"{unknown[0]!r} is not one of the kinds: {', '.join(KINDS)}.")

    def check_answer(self, answer: Content, value: object) -> None:
        if found := personal_data_in(texts_in([answer.text, answer.data]), self.kinds):
            raise Blocked(
                "personal_data", f"The answer may hold personal data: {', '.join(found)}."
            )


@dataclass(frozen=True, slots=True)
class _ToolGate(Gate):
    tools: Sequence[str]
    """Names, in which `*` stands for anything."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "tools", _names("tools", self.tools))

    def covers(self, name: str) -> bool:
        return any(fnmatchcase(name.casefold(), each.casefold()) for each in self.tools)


class ForbiddenTools(_ToolGate):
    def check_tool(self, name: str, *, is_approved: bool) -> None:
        if self.covers(name):
            raise Blocked("forbidden_tool", f"The tool {bounded_text(name, 100)} is forbidden.")


class RequireApproval(_ToolGate):
    """A call to one of these waits in the inbox, with its arguments."""

    def check_tool(self, name: str, *, is_approved: bool) -> None:
        if self.covers(name) and not is_approved:
            raise Blocked(
                "approval_required",
                f"The tool {bounded_text(name, 100)} needs approval, and a call from inside the "
                "generator can't wait for it. Give the tool to the harness, in tools=.",
            )


@dataclass(frozen=True, slots=True)
class TokenLimit(Gate):
    """For one visit to the node, the judge included."""

    max_tokens: int

    def __post_init__(self) -> None:
        if type(self.max_tokens) is not int or self.max_tokens < 0:
            raise ValueError("max_tokens must be a whole number from 0 up.")

    def check_spending(self, usage: Sequence[Usage]) -> None:
        if sum(each.input_tokens + each.output_tokens for each in usage) > self.max_tokens:
            reason = f"The next call would pass the limit of {self.max_tokens:,} tokens."
            raise Blocked("token_limit", reason)


@dataclass(frozen=True, slots=True)
class CostLimit(Gate):
    """Prices are for a million tokens. `prices` gives another pair for a model, by its name."""

    max_cost: float
    _: KW_ONLY
    input_price: float
    output_price: float
    prices: Mapping[str, tuple[float, float]] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        pairs = self.prices.values() if isinstance(self.prices, Mapping) else [None]
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise ValueError('prices maps a model to its two prices, as {"small": (0.1, 0.4)}.')
        others = (price for pair in self.prices.values() for price in pair)
        for amount in (self.max_cost, self.input_price, self.output_price, *others):
            if type(amount) not in (int, float) or not 0 <= amount < math.inf:
                raise ValueError("A CostLimit's amounts must be finite numbers from 0 up.")

    def check_spending(self, usage: Sequence[Usage]) -> None:
        if sum(map(self._cost, usage)) > self.max_cost:
            raise Blocked("cost_limit", "The next call would pass the limit on cost.")

    def _cost(self, usage: Usage) -> float:
        asked, answered = self.prices.get(usage.model, (self.input_price, self.output_price))
        return (usage.input_tokens * asked + usage.output_tokens * answered) / 1e6


class JsonSchema(Gate):
    """The answer is data that fits, or a text that is such JSON and nothing else."""

    def __init__(self, schema: Mapping[str, Any]) -> None:
        from jsonschema import Draft202012Validator, SchemaError, validators
        from referencing import Registry

        if not isinstance(schema, Mapping):
            raise TypeError(f"A JSON Schema is a mapping, not {type(schema).__name__}.")
        self.schema = deepcopy(dict(schema))
        kind = validators.validator_for(self.schema, Draft202012Validator)
        try:
            kind.check_schema(self.schema)
        except SchemaError as error:
            raise ValueError(
                f"That is no JSON Schema, at {error.json_path}: {error.message}"
            ) from None
        # An empty registry, or a `$ref` to an address would be fetched.
        self._validator = kind(self.schema, registry=Registry())

    def check_answer(self, answer: Content, value: object) -> None:
        from referencing.exceptions import Unresolvable

        try:
            found = json.loads(value, parse_constant=int) if isinstance(value, str) else value
            error = next(self._validator.iter_errors(found), None)
        except Unresolvable:
            raise Blocked("json_schema", "The schema has a $ref to outside itself.") from None
        except (ValueError, RecursionError):
            raise Blocked("json_schema", "The answer is not JSON.") from None
        if error is not None:
            # The place in the schema: a place in the answer would name its keys.
            rule = "/".join(map(str, error.absolute_schema_path))
            raise Blocked("json_schema", f"The answer breaks its schema's rule at /{rule}.")


def checked_gates(gates: object) -> tuple[Gate, ...]:
    if not isinstance(gates, list | tuple):
        raise TypeError("gates must be a list, such as [NoPersonalData()].")
    for gate in gates:
        if not isinstance(gate, Gate):
            named = gate.__name__ if isinstance(gate, type) else type(gate).__name__
            raise TypeError(f"Each of gates is a gate, as NoPersonalData() is, and not {named}.")
    return tuple(gates)


def needs_approval(gates: Iterable[Gate], tool: str) -> bool:
    return any(isinstance(gate, RequireApproval) and gate.covers(tool) for gate in gates)


def _names(setting: str, names: object) -> tuple[str, ...]:
    listed = tuple(names) if isinstance(names, list | tuple) else ()
    if not listed or not all(isinstance(name, str) and name.strip() for name in listed):
        raise ValueError(f'{setting} must be a list of one or more names, such as ["one"].')
    return listed
