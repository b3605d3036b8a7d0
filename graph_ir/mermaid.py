"""A graph as a Mermaid flowchart."""

from collections.abc import Iterator

from graph_ir.model import END, START, UNKNOWN, Edge, Graph, Node

_INDENT = "    "


def to_mermaid(graph: Graph) -> str:
    """Names appear only inside quoted labels, escaped, so that none can be read as syntax."""
    return "\n".join(["flowchart TD", *_lines(graph, "n", _INDENT), ""])


def _lines(graph: Graph, prefix: str, indent: str) -> Iterator[str]:
    nodes = {node.id: node for node in graph.nodes}
    ends = {end for edge in graph.edges for end in (edge.source, edge.target)}
    names = [name for name in (START, *nodes, END) if name in nodes or name in ends]
    names += sorted(ends - {*names, UNKNOWN})
    ids = {name: f"{prefix}{index}" for index, name in enumerate(names)}
    for name, identifier in ids.items():
        node = nodes.get(name)
        if node and node.subgraph:
            yield f'{indent}subgraph {identifier} ["{_label(node)}"]'
            yield from _lines(node.subgraph, f"{identifier}_", indent + _INDENT)
            yield f"{indent}end"
        elif name in (START, END):
            yield f'{indent}{identifier}(["{"START" if name == START else "END"}"])'
        else:
            text = _label(node) if node else f"{_escape(name)}<br/>not found"
            yield f'{indent}{identifier}["{text}"]'
    for edge in graph.edges:
        source = ids[edge.source]
        # Each stub has an end of its own: a shared one would suggest that they meet.
        target = f'{source}x(("?"))' if edge.target == UNKNOWN else ids[edge.target]
        yield f"{indent}{source} {_arrow(edge)} {target}"


def _label(node: Node) -> str:
    lines = [f"{node.id} (harness)" if node.harness else node.id]
    lines += [", ".join(node.wiring.evaluators)] if node.wiring.evaluators else []
    return "<br/>".join(map(_escape, lines))


def _arrow(edge: Edge) -> str:
    arrow = "-->" if edge.kind == "direct" else "-.->"
    return f'{arrow}|"{_escape(edge.label)}"|' if edge.label else arrow


def _escape(text: str) -> str:
    """Underscores are Markdown too, except inside a word."""

    def is_plain(index: int) -> bool:
        inside = text[index - 1 : index].isalnum() and text[index + 1 : index + 2].isalnum()
        return text[index].isalnum() or (text[index] in " ,") or (text[index] in "_-" and inside)

    return "".join(c if is_plain(i) else f"#{ord(c)};" for i, c in enumerate(text)) or " "
