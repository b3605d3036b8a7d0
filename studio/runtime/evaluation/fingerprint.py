"""Code and arguments described as text that is the same in every process."""

import datetime
import decimal
import fractions
import functools
import linecache
import numbers
import re
from collections.abc import Iterable, Mapping
from enum import Enum
from pathlib import PurePath
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

from studio.runtime.config import LLMConfig
from studio.runtime.credentials import is_secret_name
from studio.runtime.evaluation.origin import origin_of
from studio.runtime.evaluation.policy import definition_digest
from studio.runtime.evaluation.states import fields_of
from studio.runtime.project_files import portable

MAX_DEPTH = 16
MAX_VALUES = 100_000

_SELF_DESCRIBING = (
    *(type(None), bool, float, complex, str, bytes, range),
    *(decimal.Decimal, fractions.Fraction, datetime.date, datetime.time, datetime.timedelta),
)
# Our own classes state their policy by `version`, so upgrading this package resets no scores.
_FRAMEWORK_MODULES = ("studio.runtime.", "builtins.", "abc.", "typing.", "pydantic.")


def source_of(filename: str, namespace: dict[str, Any] | None) -> str:
    return "".join(linecache.getlines(filename, namespace))


def attributes_of(value: object) -> dict[str, object]:
    """An object's own attributes, slots included."""
    slots = (
        name
        for cls in type(value).__mro__
        for name, member in vars(cls).items()
        if isinstance(member, MemberDescriptorType) and not name.startswith("__")
    )
    found = {name: getattr(value, name, None) for name in slots}
    return {**found, **getattr(value, "__dict__", {})}


class Fingerprint:
    """Describes up to `MAX_VALUES` values, `MAX_DEPTH` deep; beyond that, only their types."""

    def __init__(self) -> None:
        self._left = MAX_VALUES
        self._open: list[int] = []

    def of(self, value: object) -> str:
        self._left -= 1
        if self._left < 0 or len(self._open) > MAX_DEPTH or id(value) in self._open:
            return type(value).__qualname__
        self._open.append(id(value))
        try:
            return self._describe(value)
        except Exception:
            # The user's object, which may refuse to be read. A score still needs a policy id.
            return type(value).__qualname__
        finally:
            self._open.pop()

    def _describe(self, value: Any) -> str:
        if isinstance(value, Enum):
            return f"{type(value).__qualname__}({self.of(value.value)})"
        if isinstance(value, numbers.Integral) and not isinstance(value, bool):
            return hex(int(value))
        if isinstance(value, _SELF_DESCRIBING):
            return ascii(value)
        if isinstance(value, PurePath):
            return ascii(portable(value).as_posix())
        if isinstance(value, re.Pattern):
            return self._all([value.pattern, value.flags])
        if isinstance(value, LLMConfig):
            return self._mapping(value.describe())
        if isinstance(value, Mapping):
            return self._mapping(value)
        if isinstance(value, list | tuple):
            return self._all(value)
        if isinstance(value, set | frozenset):
            return f"{{{','.join(sorted(map(self.of, value)))}}}"
        return self._code(value) or self._object(value)

    def _code(self, value: Any) -> str | None:
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, MethodType):
            return self._all([value.__func__, value.__self__])
        if isinstance(value, functools.partial):
            return self._all([value.func, value.args, value.keywords])
        if isinstance(value, CodeType):
            return self._all([value.co_code, value.co_consts, value.co_names])
        if isinstance(value, ModuleType | BuiltinFunctionType):
            return value.__name__
        if isinstance(value, type):
            return self._class(value)
        return None

    def _function(self, function: FunctionType) -> str:
        code = function.__code__
        source = source_of(code.co_filename, function.__globals__)
        # Bytecode stands in where there is no source, as in a REPL.
        body = definition_digest(source, code.co_firstlineno) or code
        captured = {
            name: cell.cell_contents
            for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True)
            if name != "__class__" and cell != CellType()
        }
        # One factory may hold several lambdas, which share a name and a definition.
        unnamed = [code.co_names, code.co_consts] if code.co_name == "<lambda>" else None
        defaults = [function.__defaults__, function.__kwdefaults__]
        return self._all([code.co_qualname, body, unnamed, captured, defaults])

    def _class(self, cls: type) -> str:
        members = [
            {
                name: member
                for name, member in vars(base).items()
                if name in ("__init__", "__call__") or not name.startswith(("__", "_abc_"))
            }
            for base in cls.__mro__
            if not f"{base.__module__}.".startswith(_FRAMEWORK_MODULES)
        ]
        for namespace in members:
            # A dataclass generates its own, differently on each version of Python.
            code = getattr(namespace.get("__init__"), "__code__", None)
            if code is not None and code.co_filename.startswith("<"):
                del namespace["__init__"]
        return self._all([cls.__qualname__, members])

    def _object(self, value: Any) -> str:
        if origin := origin_of(value):
            return self._all([type(value), origin.arguments, origin.keywords])
        attributes = fields_of(value) or attributes_of(value)
        if "__wrapped__" in attributes:
            return self._all([type(value).__qualname__, attributes["__wrapped__"]])
        # Private attributes are where clients keep their connections, caches and counters.
        public = {name: item for name, item in attributes.items() if not name.startswith("_")}
        return self._all([type(value) if callable(value) else type(value).__qualname__, public])

    def _mapping(self, mapping: Mapping[Any, Any]) -> str:
        # Rotating a key is not a new policy, and a digest of a weak one could be searched for.
        entries = (
            f"{self.of(key)}:{self.of(item)}"
            for key, item in list(mapping.items())
            if not (isinstance(key, str) and isinstance(item, str) and is_secret_name(key))
        )
        return f"{{{','.join(sorted(entries))}}}"

    def _all(self, values: Iterable[object]) -> str:
        return f"[{','.join(map(self.of, values))}]"
