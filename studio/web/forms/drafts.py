"""A node's settings while they are being edited in the inspector."""

from typing import Self

from pydantic import BaseModel, ConfigDict
from starlette.datastructures import FormData

from graph_ir import DEFAULT_TIMEOUT_SECONDS, Node, Wiring
from studio.web.forms.harness_drafts import HarnessDraft
from studio.workspace.writing.editing import read_timeout


class Draft(BaseModel):
    model_config = ConfigDict(frozen=True)

    base: Wiring
    """What the file said when the editing began."""
    evaluators: tuple[str, ...]
    timeout: str
    unlimited: bool
    final_only: bool
    input_key: str
    output_key: str
    harness: HarnessDraft = HarnessDraft()

    @classmethod
    def of(cls, wiring: Wiring) -> Self:
        seconds = wiring.timeout_seconds
        return cls(
            base=wiring,
            evaluators=wiring.evaluators,
            timeout=str(DEFAULT_TIMEOUT_SECONDS if seconds is None else seconds).removesuffix(".0"),
            unlimited=seconds is None,
            final_only=wiring.when == "final",
            input_key=wiring.input_key or "",
            output_key=wiring.output_key or "",
        )

    @classmethod
    def from_form(cls, form: FormData) -> Self:
        """The form's last draft, with its fields as they are now and its button's action done."""
        last = cls.model_validate_json(str(form.get("draft")))
        fields = {
            name: str(form[name]) for name in ("timeout", "input_key", "output_key") if name in form
        }
        return last.model_copy(
            update={
                **fields,
                "harness": last.harness.after(form),
                "unlimited": form.get("unlimited", "on" if last.unlimited else "") == "on",
                "final_only": form.get("when", "final" if last.final_only else "") == "final",
                "evaluators": _after(last.evaluators, *str(form.get("action", "")).split(":", 1)),
            }
        )

    @property
    def touched(self) -> bool:
        return self != self.of(self.base)

    def against(self, node: Node) -> Self:
        """Without whatever the node's code says too."""
        saved = self.of(node.wiring)
        own = self.model_copy(update={"harness": saved.harness})
        if not own.touched or own.model_copy(update={"base": saved.base}) == saved:
            own = saved
        return own.model_copy(update={"harness": self.harness.against(node.harness)})

    def wiring(self) -> Wiring:
        return Wiring(
            self.evaluators,
            None if self.unlimited else read_timeout(self.timeout),
            "final" if self.final_only else "always",
            self.input_key or None,
            self.output_key or None,
        )


def _after(refs: tuple[str, ...], action: str, subject: str = "") -> tuple[str, ...]:
    """`add` is given a reference; the others a position, as a list in code may repeat a name."""
    if action == "add":
        return refs if subject in refs else (*refs, subject)
    changed = list(refs)
    if subject in map(str, range(len(refs))):
        index = int(subject)
        ref = changed.pop(index)
        if action != "remove":
            changed.insert(max(index + {"up": -1, "down": 1}.get(action, 0), 0), ref)
    return tuple(changed)
