"""`python -m tests.runtime.test_public_api` writes the snapshot again. Its diff may only add."""

import inspect
from importlib import import_module
from pathlib import Path

SNAPSHOT = Path(__file__).with_name("public_api.txt")
PACKAGES = [
    f"studio.runtime{name}"
    for name in (
        *("", ".config", ".durable", ".evaluation", ".flow", ".models"),
        *(".orchestrator", ".serving", ".testing", ".tracing", ".verification"),
    )
]
# Members that our own modules call on one another, and that the manual doesn't offer.
INTERNAL = {"ask", "describe", "entry", "prepare", "question", "text_for", "variant"}
INTERNAL |= {"check_answer", "check_spending", "check_tool", "covers"}
ADAPTER = "kept_in state_types take_turn"
INTERNAL_TO = {
    "AgentAdapter": ADAPTER,
    "AgenticExecutor": "children",
    "CompletionGate": "digest rules",
    "FinalResponse": "content",
    "ReviewInbox": "review_id",
    "Rule": "fits route takes_all",
    "VerificationEvaluatorAdapter": ADAPTER,
    "VerificationLoop": "digest rules",
    "WorkMemory": "commit propose quarantine withdraw_answer",
    "WorkResult": "as_json of",
}


def is_ours(value):
    return getattr(value, "__module__", "").startswith("studio.")


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def described(name, value):
    if not inspect.isclass(value):
        awaited = "async " * inspect.iscoroutinefunction(value)
        yield f"{awaited}{name}{signature(value) if inspect.isfunction(value) else ''}"
        return
    yield f"class {name}{signature(value.__init__) if is_ours(value.__init__) else ''}"
    members = {key for base in value.__mro__ if is_ours(base) for key in vars(base)}
    members -= {*INTERNAL, *INTERNAL_TO.get(name, "").split()}
    for key in sorted(key for key in members if not key.startswith("_")):
        member = getattr(value, key)
        if inspect.isroutine(member) and is_ours(member):
            yield from described(f"{name}.{key}", getattr(member, "__func__", member))
        elif isinstance(member, property):
            yield f"{name}.{key}"


def surface():
    lines = []
    for module in map(import_module, PACKAGES):
        assert set(module.__all__) <= set(dir(module))
        lines.append(f"[{module.__name__}]")
        for name in sorted(module.__all__):
            assert not inspect.ismodule(getattr(module, name))
            lines += described(name, getattr(module, name))
    return "\n".join(lines) + "\n"


def test_names_signatures_and_fields_are_as_promised():
    assert surface() == SNAPSHOT.read_text("utf-8")


def test_evaluating_and_tracing_load_only_the_standard_library(python):
    loaded = python("""
        import sys
        before = set(sys.modules)
        import asyncio, studio.runtime.flow
        from studio.runtime.evaluation import *
        from studio.runtime.tracing import *

        with use_trace_backend(TraceBackend()), trace("request"):
            asyncio.run(evaluate({"messages": [("ai", "hi")]}, using=[OutputReadyEvaluator()]))
        for name in set(sys.modules) - before:
            if name.partition(".")[0] not in sys.stdlib_module_names:
                print(".".join(name.split(".")[:2]))
    """)
    assert set(loaded.split()) == {"studio", "studio.runtime"}


if __name__ == "__main__":
    SNAPSHOT.write_text(surface(), "utf-8")
