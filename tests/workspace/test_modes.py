import pytest

from studio.workspace.errors import Conflict, FileAccessFailed, InvalidInput, NotFound, UnsafeEdit
from studio.workspace.orchestration.mode import plan_mode, with_mode
from studio.workspace.writing import history
from studio.workspace.writing.editing import FlowEdit, apply
from tests.support.orchestrators import CODE_POLICY, TOML, WITHOUT_POLICY, orchestrator

FILE = "orchestrator.toml"
ENFORCING = TOML.replace('"observe"  #', '"enforce"  #')


def switch(project, mode):
    apply(project, plan_mode(project, None, mode))
    return (project.root / FILE).read_bytes()


# «old→new» marks the only text that may change.
@pytest.mark.parametrize(
    "marked",
    [
        '[verification.work]\n\tmode="«observe→off»"# "observe"\n',
        "[verification.work]\nmode   = '«Observe→off»'",
        '[verification.work]\nmode = """«observe→off»"""\n',
        '[verification.work]\nmode = "«\\u006fbserve→off»"\n',
        '[verification.work]\nmode = «false→"off"»\nlimit = nan\n',
        '[ "verification" . \'work\' ]  # [x]\n"mode" = "«observe→off»"\n',
        'verification.work.mode = "«observe→off»"\nverification.other.mode = "observe"\n',
        '[verification]\nwork = {policy_id="observe",mode="«observe→off»" , x = "observe"}  # y\n',
        'verification = { a = { mode = "observe" }, work = { mode = "«observe→off»" } }\n',
        '[[rules.a]]\n[verification.work]\nmode = "«observe→off»"\n[[rules.b]]\n[[rules.a]]\n',
        "x = '''\nmode = ''''\ny = [\n  '#', # ]\n]\n[verification.work]\nmode = '«enforce→off»'\n",
        "[verification.work] # a«→\n  mode = 'off'»\n  # about it\n  evaluator = 'e'",
        '[verification.work]«→\nmode = "off"»',
        '[verification]\nwork.programs = [\n"a",\n]«→\nwork.mode = "off"»',
        '[verification]\nother = {x = 1}\nwork = { «→mode = "off", »evaluator = "e" }\n',
        'verification = {«→work.mode = "off", »work.evaluator = "e"}\n',
    ],
)
def test_only_the_value_changes_however_the_policy_is_written(marked):
    start, _, rest = marked.partition("«")
    change, _, end = rest.partition("»")
    before, after = (start + each + end for each in change.split("→"))
    assert with_mode(before, "work", "off") == after
    assert with_mode(after, "work", "off") == after


def test_a_mode_that_is_a_table_is_left_alone():
    assert with_mode("[verification.work.mode]\na = 1\n", "work", "off") is None


@pytest.mark.parametrize(
    "saved_as",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode().rstrip(),
        lambda text: text.replace("]\n", "]\r\n").replace("Friday", "금요일").encode(),
    ],
)
def test_a_switch_is_saved_once_and_undone_to_the_same_bytes(make_project, saved_as):
    project = make_project(orchestrator(saved_as(TOML)))
    assert switch(project, "observe") == saved_as(TOML)
    assert history.list_versions(project) == []

    assert switch(project, "enforce") == switch(project, "enforce") == saved_as(ENFORCING)
    [version] = history.list_versions(project)
    assert version.replaced_by.words == "setting the verification mode to enforce"

    apply(project, FlowEdit(project, None).step("undo"))
    assert (project.root / FILE).read_bytes() == saved_as(TOML)


@pytest.mark.parametrize("line", ["", 'mode = " OBSERVE"'])
def test_the_mode_in_force_is_not_written_again(make_project, line):
    project = make_project(orchestrator(TOML.replace('mode = "observe"  #', f"{line} #")))
    assert not plan_mode(project, None, "observe").changes


@pytest.mark.parametrize(
    ("files", "mode", "refusal", "words"),
    [
        (orchestrator(), "strict", InvalidInput, "off, observe, enforce"),
        (orchestrator(WITHOUT_POLICY), "off", NotFound, "no verification policy"),
        (orchestrator(WITHOUT_POLICY, CODE_POLICY), "off", UnsafeEdit, "set in code"),
        (orchestrator(TOML, CODE_POLICY), "off", UnsafeEdit, "Keep one"),
        (orchestrator(TOML + "["), "off", UnsafeEdit, "Not valid TOML"),
        (orchestrator(TOML.replace("= 1", "= 2")), "off", UnsafeEdit, "version 2"),
    ],
)
def test_a_refused_switch_changes_nothing(make_project, files, mode, refusal, words):
    project = make_project(files)
    with pytest.raises(refusal, match=words):
        switch(project, mode)
    assert (project.root / FILE).read_text() == files[FILE]


def test_a_file_that_has_changed_or_is_read_only_is_not_replaced(make_project):
    project = make_project(orchestrator())
    plan, file = plan_mode(project, None, "enforce"), project.root / FILE
    file.write_text(outside := TOML.replace("Friday", "Monday"))
    with pytest.raises(Conflict):
        apply(project, plan)
    file.chmod(0o444)
    with pytest.raises(FileAccessFailed, match="read-only"):
        switch(project, "enforce")
    assert file.read_text() == outside
