"""Small random changes to Python, TOML and JSON files. Each takes a seeded `random.Random`."""

import ast
import io
import re
import signal
import tokenize
import warnings
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import accumulate
from textwrap import indent

VALUES = r"""
None; True; ...; 0; -1; 0.5; 1e999; -1e999; 1e999 - 1e999; 1j; 10**400; 0x1F; ""; " "; "a:b"; "a/b"
"__start__"; "__end__"; "검토 🙂"; "\ud800"; "\0"; "a\nb"; b"x"; f"{x!r:>{y}}"; "%s %d" % (1,)
[]; (); {}; {1, 2}; [[]]; {[]: 1}; {None: None}; {**x}; [*x]; [None, 1]; range(3); range(0, 9, 0)
START; END; missing; missing(); missing.a.b; lambda: 0; lambda *a, **k: a; (yield); [].pop(); dict
"{0[1]}".format([]); "ab"[::0]; 1 // 0; -"a"; int("x"); sorted([1, "a"]); zip(); dict([1]); type
StateGraph; StateGraph(dict); StateGraph().compile(); Command(goto=x); Send(); Literal[()]; super()
partial(); evaluated(); harnessed(); Criterion(); __file__; __name__; getattr(); "".join([1])
"""
VALUES = [each for line in VALUES.strip().split("\n") for each in line.split("; ")]
AROUND_VALUES = [
    *("(@)", "[@]", "(@,)", "{@: @}", "{@}", "*@", "**@", "*[@]", "@()", "@[0]", "@[1:]", "@.x"),
    *("@ if flag else @", "@ or None", "not @", "@ + @", "@ * 2", "@ | @", "@ == @", "@ in @"),
    *("(y := @)", "(lambda: @)()", "lambda: @", "await @", "[e for e in @]", "(e for e in [@])"),
    *("{k: v for k, v in @}", "str(@)", "list(@)", "dict(@)", "set(@)", "len(@)", "sorted(@)"),
    *(
        "enumerate(@)",
        "@.items()",
        "@.upper()",
        "@.format(@)",
        "@.__name__",
        "f'{@}'",
        "cast(X, @)",
    ),
    *("partial(@)", "evaluated(@, evaluators=[cited])", "harnessed(@, criteria=[])", "@.compile()"),
]
AROUND_STATEMENTS = [
    *("if flag:\n@", "if False:\n@", "if flag:\n@\nelse:\n@", "for _ in range(2):\n@"),
    *("for e in things:\n@", "while flag:\n@", "with lock as e:\n@", "class Holder:\n@"),
    *("try:\n@\nexcept E :\n@", "try:\n@\nexcept* E:\n    pass", "if TYPE_CHECKING:\n@"),
    *("def later():\n@\nlater()", "async def later():\n@", "if __name__ == '__main__':\n@"),
    "match flag:\n  case [a, *b] | {'k': a, **b}:\n@",
]
STATEMENTS = [
    *("return", "raise X", "break", "pass", "del @", "global @", "@ = None", "@ += @", "@: int"),
    *("a, *b = @", "@.x = @", "@[0] = @", "@.append(@)", "@.update(@)", "assert @", "import @"),
    *("from . import *", "from app.evaluation import *", "from app.graph import @", "__all__ = @"),
    *("evaluated = cited = 1", "class @(@): pass", "def @(a, /, *b, c=@, **d): return @(a)"),
]
KEYWORDS = [
    *("evaluators", "evaluator_timeout_seconds", "evaluator_sample_rate", "when", "input_key"),
    *("destinations", "path_map", "timeout", "error_handler", "interrupt_before", "action", "node"),
    *("threshold", "name", "version", "judge_llm", "criteria", "gates", "strategy", "config"),
    *("agents", "rules", "programs", "tools", "verification", "mode", "card", "agent"),
]
CHARACTERS = [*"()[]{}\"'#\\,:;=.*@ \t\n\f\0", '"""', "é", "🙂", "\u2028", "\x85", "\ufeff", "\xa0"]
SETTINGS = [
    *("true", "0", "-1", "1.5", "1e999", "9" * 400, "9" * 5000, "nan", "NaN", "null", "1979-05-27"),
    *(
        '""',
        '" "',
        '"\\u0000"',
        '"\\ud800"',
        '"a:b:c"',
        '"../x"',
        '"/"',
        '"."',
        '"http://["',
        "'x'",
    ),
    *('"검토 🙂"', f'"{"x" * 300}"', '"""a\n[b]\n"""', "[]", "[[]]", "[1, {}]", '["x", "x"]', "{}"),
    *("{ a = 1 }", '{ mode = "off" }', '{"a": 1}', '{"path": 1}', "[{ agent = 1 }]", '"enforce"'),
]
_SETTING = re.compile(r'"(?:\\.|[^"\\\n])*"|\[[^][\n]*\]|\b(?:\d[\d.]*|true|false)\b')
_WORD = re.compile(r"[A-Za-z_]\w*")


@contextmanager
def processor_limit(seconds):
    """A hang fails as this, however busy the machine is."""

    def stop(*_):
        raise Hung(f"It took over {seconds} s of processor time.")

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


class Hung(BaseException):
    pass


@lru_cache(maxsize=8)
def tree_of(text):
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def mutated_python(text, random):
    """Up to four changes that parse, and now and then one that may not."""
    for _ in range(random.randint(1, 4)):
        change = random.choice([_value, _value, _argument, _statement, _layout])
        if tree_of(text) and tree_of(text).body:
            attempts = (change(text, random) for _ in range(5))
            text = next(filter(tree_of, attempts), text)
    return _slip(text, random) if random.random() < 0.1 else text


def laid_out_oddly(text, random):
    """The same program."""
    meaning = ast.dump(tree_of(text))
    for _ in range(12):
        if (tree := tree_of(changed := _layout(text, random))) and ast.dump(tree) == meaning:
            text = changed
    return text


def mutated_settings(text, random):
    """For TOML and JSON."""
    for _ in range(random.randint(1, 2)):
        text = random.choice([_setting, _setting, _setting, _word, _line, _slip])(text, random)
    return text


def as_saved(text, random):
    """Its bytes, with any line ends and maybe a BOM."""
    ends = random.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
    text = re.sub("\n", lambda _: random.choice(ends), text)
    return text.encode(random.choice(["utf-8", "utf-8-sig"]))


def _spans(text, kind):
    lines = text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]

    def offset(line, column):
        return starts[line - 1] + len(lines[line - 1].encode()[:column].decode(errors="ignore"))

    nodes = [node for node in ast.walk(tree_of(text)) if isinstance(node, kind)]
    spans = [
        (offset(n.lineno, n.col_offset), offset(n.end_lineno, n.end_col_offset)) for n in nodes
    ]
    return spans or [(0, 0)]


def _near_the_wiring(text, spans, random):
    """Most of a real file has nothing to do with its flow."""
    chosen = random.choices(spans, k=3)
    about = re.compile(r"node|edge|Graph|evaluat|Evaluat|workflow|server|Literal|goto|Criterion")
    near = (at for at in chosen if about.search(text, text.rfind("\n", 0, at[0]) + 1, at[1]))
    return next(near, chosen[0])


def _other_value(text, random):
    if random.random() < 0.5:
        return random.choice(VALUES)
    return text[slice(*random.choice(_spans(text, ast.expr)))]


def _value(text, random):
    start, end = _near_the_wiring(text, _spans(text, ast.expr), random)
    around = random.choice(AROUND_VALUES).replace("@", text[start:end])
    return text[:start] + random.choice([around, _other_value(text, random)]) + text[end:]


def _argument(text, random):
    _, end = _near_the_wiring(text, _spans(text, ast.Call), random)
    before = text[: end - 1].rstrip()
    comma = "" if before.endswith(("(", ",")) else ","
    named = f"{random.choice(KEYWORDS)}="
    argument = random.choice([named, named, named, "", "*", "**"]) + _other_value(text, random)
    return f"{before}{comma} {argument}{text[end - 1 :]}"


def _statement(text, random):
    spans = _spans(text, ast.stmt)
    start, end = _near_the_wiring(text, spans, random)
    margin = text[text.rfind("\n", 0, start) + 1 : start]
    own = text[start:end].replace(f"\n{margin}", "\n")
    name = text[slice(*random.choice(_spans(text, ast.Name)))]
    new = random.choice(
        [
            "pass",
            f"{own}\n{text[slice(*random.choice(spans))]}",
            f"{own}\n{random.choice(STATEMENTS).replace('@', name)}",
            f"{random.choice(STATEMENTS).replace('@', name)}\n{own}",
            random.choice(AROUND_STATEMENTS).replace("@", indent(own, "    ")),
            random.choice(AROUND_STATEMENTS).replace("@", indent(own, "    ")),
        ]
    )
    return text[:start] + new.replace("\n", f"\n{margin}") + text[end:]


def _layout(text, random):
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(text).readline))
    except (SyntaxError, tokenize.TokenError):
        return text
    gaps = [(starts[t.end[0] - 1] + t.end[1],) * 2 for t in tokens if t.string.strip()] or [(0, 0)]
    match random.randrange(4):
        case 0:
            start, end = _near_the_wiring(text, _spans(text, ast.expr), random)
            around = random.choice(["(@)", "(\n@\n)", "(  # é, (\n    @  # ) 🙂\n)", "((@))"])
            return text[:start] + around.replace("@", text[start:end]) + text[end:]
        case 1:
            start, _ = _near_the_wiring(text, _spans(text, ast.stmt), random)
            before = text[:start].rstrip()
            return before + (" " if before.endswith(":") else "; ") + text[start:]
    at, _ = _near_the_wiring(text, gaps, random)
    gap = random.choice(
        [" ", "\t", "\f", " \\\n", "\n", "\n\f\n", "  # ), é\n", ";", ",", "\n\n#\n"]
    )
    return text[:at] + gap + text[at:]


def _slip(text, random):
    at = random.randint(0, len(text))
    rest = random.choice(["", text[at + 1 :], random.choice(CHARACTERS) + text[at:]])
    return text[:at] + rest


def _replaced(text, pattern, choices, random):
    start, end = random.choice([found.span() for found in pattern.finditer(text)] or [(0, 0)])
    return text[:start] + random.choice(choices) + text[end:]


def _setting(text, random):
    return _replaced(text, _SETTING, [*SETTINGS, *_SETTING.findall(text)], random)


def _word(text, random):
    word = random.choice(_WORD.findall(text) or ["a"])
    return _replaced(text, _WORD, [word, word.upper(), f"{word}.{word}", f'"{word}"', '""'], random)


def _line(text, random):
    lines = text.split("\n")
    line = lines.pop(random.randrange(len(lines)))
    for _ in range(random.randrange(3)):
        lines.insert(random.randint(0, len(lines)), line)
    return "\n".join(lines)
