"""What an evaluator is given."""

from dataclasses import dataclass
from typing import Any

from studio.runtime.evaluation.outputs import Part


@dataclass(frozen=True, kw_only=True)
class EvaluationContext:
    """The input and output as they were, and the text, data and files found in each.

    A channel is empty when the value has none, or is of a type that we don't know.
    """

    input: Any = None
    output: Any = None
    input_text: str = ""
    output_text: str = ""
    input_data: tuple[Part, ...] = ()
    output_data: tuple[Part, ...] = ()
    input_files: tuple[Part, ...] = ()
    output_files: tuple[Part, ...] = ()
    output_unread: bool = False
    """Whether the output's channels are empty only because no rule reads what it holds."""
