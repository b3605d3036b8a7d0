from tests.support.records import record


def found(client, text):
    return client.get("/_ui/palette/runs", params={"text": text}).json()


def test_runs_of_every_flow_are_found_by_any_part_of_their_input_or_by_id(client, project):
    old = record(project, "filler " * 100 + "Refund for 100%?", graph="other")
    new = record(project, "A refund for 1000")
    assert [run["go"] for run in found(client, "for REFUND")] == [
        {"run": new, "panel": "playground"},
        {"flow": "other", "run": old, "panel": "playground"},
    ]
    (name,) = [run["name"] for run in found(client, "100%")]
    assert (name[0], name[-16:]) == ("…", "Refund for 100%?")
    assert [run["go"]["run"] for run in found(client, new[:6])] == [new]
    assert client.get("/_ui/palette/runs", params={"text": "x" * 501}).status_code == 422


def test_the_palette_and_the_guide_create_nothing(client, project):
    assert found(client, "") == []
    kinds = {place["kind"] for place in client.get("/_ui/palette").json()}
    assert kinds == {"node", "evaluator", "scores", "flow", "page", "file"}
    assert "Try the flow" in client.get("/_ui/guide").text
    assert not (project.root / ".studio").exists()
