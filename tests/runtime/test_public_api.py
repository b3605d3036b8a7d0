import dataclasses
import inspect
from importlib import import_module

import pytest

from studio.runtime import evaluation, flow, tracing

EXPORTS = {
    "evaluation": """
        AgentCallResult EvaluationBatchError EvaluationContext EvaluationResult Evaluator
        ObservedAgentCallResult OutputReadyEvaluator RuntimeOutput evaluate evaluator pass_status
    """,
    "flow": "END GraphBuilder START evaluated",
    "tracing": """
        EvaluationReport Observation ObservationRef Score TraceBackend observe set_trace_backend
        trace use_trace_backend
    """,
}
NODE_KEYWORDS = "evaluator_timeout_seconds=90.0, when='always', input_key=None, output_key=None"
SIGNATURES = {
    evaluation.evaluator: "(name, *, threshold=0.5, version='v1')",
    evaluation.evaluate: "(output, *, input=None, using, on_error='raise', timeout_seconds=90.0, "
    "observation=None)",
    evaluation.pass_status: "(result, threshold)",
    evaluation.Evaluator.__init__: "(self, name=None, *, threshold=None, version=None)",
    evaluation.OutputReadyEvaluator.__init__: "(self, name='output_ready', threshold=1.0)",
    flow.evaluated: f"(action, *, evaluators, {NODE_KEYWORDS})",
    flow.GraphBuilder.node: "(self, node, action=None, *, evaluators=None, "
    f"{NODE_KEYWORDS}, **options)",
    flow.GraphBuilder.edge: "(self, start_key, end_key)",
    flow.GraphBuilder.conditional_edge: "(self, source, path, path_map=None)",
    tracing.trace: "(name, *, metadata=None)",
    tracing.observe: "(name, *, metadata=None)",
    tracing.set_trace_backend: "(backend)",
    tracing.use_trace_backend: "(backend)",
}
FIELDS = {
    evaluation.EvaluationResult: "score reason details error_code",
    evaluation.EvaluationContext: """
        input output input_text output_text input_data output_data input_files output_files
    """,
    evaluation.RuntimeOutput: "text data files",
    evaluation.AgentCallResult: "text data_parts files",
    evaluation.ObservedAgentCallResult: "result observation",
    tracing.ObservationRef: "trace_id observation_id",
    tracing.Score: "name value target metadata",
    tracing.Observation: """
        name kind trace_id id parent_id started_at duration_seconds metadata output error_type
    """,
    tracing.EvaluationReport: """
        name policy_id definition_digest version threshold score pass_status outcome error_code
        reason details duration_seconds position target langgraph_node langgraph_checkpoint_ns
        exception
    """,
}


@pytest.mark.parametrize("package", EXPORTS)
def test_a_package_exports_exactly_its_promised_names(package):
    module = import_module(f"studio.runtime.{package}")
    assert sorted(module.__all__) == EXPORTS[package].split()
    assert not any(inspect.ismodule(getattr(module, name)) for name in module.__all__)
    assert set(module.__all__) <= set(dir(module))
    assert not hasattr(module, "missing")


@pytest.mark.parametrize("function", SIGNATURES, ids=lambda function: function.__qualname__)
def test_signatures_are_as_promised(function):
    parameters = inspect.signature(function).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    assert str(bare) == SIGNATURES[function]


@pytest.mark.parametrize("record", FIELDS)
def test_fields_are_as_promised(record):
    assert [field.name for field in dataclasses.fields(record)] == FIELDS[record].split()


def test_a_backend_has_four_methods_and_one_flag():
    public = [name for name in vars(tracing.TraceBackend) if not name.startswith("_")]
    assert public == ["local", "active_trace", "on_observation", "on_score", "on_evaluation"]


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
