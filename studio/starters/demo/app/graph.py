"""The support flow, and the evaluators that each node runs."""

from app import nodes
from app.evaluation import (
    citation_coverage,
    context_relevance,
    output_ready,
)
from app.state import SupportState
from studio.runtime.flow import END, START, GraphBuilder

builder = GraphBuilder(SupportState)

builder.node("classify", nodes.classify)
builder.node("retrieve", nodes.retrieve, evaluators=[context_relevance])
builder.node(
    "answer",
    nodes.answer,
    evaluators=[
        citation_coverage,  # every statement needs a source
        output_ready,
    ],
)
builder.node("hand_off", nodes.hand_off, evaluators=[output_ready])

builder.edge(START, "classify")
builder.conditional_edge(
    "classify", nodes.by_intent, {"question": "retrieve", "complaint": "hand_off"}
)
builder.conditional_edge("retrieve", nodes.by_result, {"found": "answer", "nothing": "hand_off"})
builder.edge("answer", END)
builder.edge("hand_off", END)

graph = builder.compile()
