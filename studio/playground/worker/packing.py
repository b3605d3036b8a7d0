"""A flow's own objects as bytes, so that a later worker gets them back as they were.

Pickle, since a flow without a checkpointer may hold anything, and a node that runs again must see
the tuple or the object that it saw. Only a worker unpacks, and it runs the project's code anyway.
"""

import io
import pickle
import zlib
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

MAX_VALUE_BYTES = 32 * 1024 * 1024
MAX_RUN_BYTES = 512 * 1024 * 1024

Packed = bytes | str
"""A value, or the reason that it couldn't be kept."""


@dataclass(frozen=True, slots=True)
class Lost:
    """Stands in for a value that can't be had. It is an error only if something needs it."""

    name: str
    reason: str

    def __str__(self) -> str:
        return f"`{self.name}` {self.reason}"


class Packer:
    def __init__(self) -> None:
        self._left = MAX_RUN_BYTES

    def pack(self, value: object) -> Packed:
        if self._left <= 0:
            return f"wasn't kept, as the run's states had passed {MAX_RUN_BYTES >> 20} MiB"
        buffer = _BoundedBuffer()
        try:
            _Pickler(buffer, protocol=5).dump(value)
        except Exception as error:  # The project's objects may raise anything.
            return f"couldn't be kept ({error})"
        finally:
            self._left -= buffer.tell()
        return zlib.compress(buffer.getvalue(), 1)


def unpack(name: str, packed: Packed) -> Any:
    """The value, or `Lost`."""
    if isinstance(packed, str):
        return Lost(name, packed)
    try:
        return pickle.loads(zlib.decompress(packed))
    except Exception as error:
        return Lost(name, f"doesn't load with the code as it is now ({error})")


class _BoundedBuffer(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > MAX_VALUE_BYTES:
            raise ValueError(f"it is over {MAX_VALUE_BYTES >> 20} MiB")
        return super().write(data)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, BaseModel):
            return NotImplemented
        return object.__new__, (type(value),), value.__getstate__(), None, None, _restore_model


def _restore_model(model: BaseModel, state: dict[str, Any]) -> None:
    """A field that the class has gained since takes its default. Journals name this function."""
    model.__setstate__(state)
    for name, field in type(model).model_fields.items():
        if name not in vars(model) and not field.is_required():
            vars(model)[name] = field.get_default(call_default_factory=True)
