"""What a flow does with a key. tests/web/test_keys.py searches all that Studio shows and keeps."""

from studio.playground.claims import journal_path
from tests.support.canaries import contents_of, leaks_in
from tests.support.projects import one_node

KEY = "sk-canary-0123456789"
CARELESS = """\
import fcntl, os, termios, time

def work(state):
    key = os.environ["OPENAI_API_KEY"].encode()
    os.write(2, b"In two parts: " + key[:9])
    while fcntl.ioctl(2, termios.FIONREAD, bytes(4)) != bytes(4):
        time.sleep(0.01)
    os.write(2, key[9:])
    return {"messages": [("ai", f"It is {key.decode()}.")]}
"""


def test_a_key_in_the_state_is_hidden_in_the_record_and_kept_in_the_journal(
    make_project, run, monkeypatch
):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    project = make_project(one_node(CARELESS) | {".env": f"OPENAI_API_KEY={KEY}\n"})
    done = run(project)
    assert (done.answer, done.log) == ("It is [key].", "In two parts: [key]")
    # A re-run must be given the very state that the node left.
    assert any(map(leaks_in, contents_of(journal_path(project, done.id))))
