"""Random code that computes node names, and random values in each place that the reader looks."""

import re
from textwrap import indent

from tests.support.mutations import KEYWORDS, VALUES

# By what each gives: Text, a List of texts, a Dict of texts, a Number, or a Boolean.
_LEAVES = {
    "T": [
        "'a'",
        "'Ab c'",
        "'b_2'",
        "' 검토 '",
        "''",
        "t",
        "Step.A.value",
        "Step.B.name",
        "box.name",
    ],
    "L": ["names", "['b', 'a', 'b']", "[]", "box.items", "('x', 'y')", "alias"],
    "D": ["table", "{}", "{'b': 'x', 'a': 'y'}"],
    "N": ["0", "1", "2", "-1", "n", "True"],
    "B": ["True", "False", "None"],
}
_FORMS = {
    "T": """
        <T> + <T>; <T> * <N>; <T>[<N>:]; <T>[:<N>]; <T>[::-1]; <L>[<N>]; <D>[<T>]; <D>.get(<T>, <T>)
        <T>.upper(); <T>.title(); <T>.strip(<T>); <T>.replace(<T>, <T>); <T>.removeprefix(<T>)
        <T>.join(<L>); str(<N>); str(<B>); str(<L>); '%s-%d' % (<T>, <N>); '{1}{0}'.format(<T>, <N>)
        f'''{n:02}{t!r}{names}'''; f'{Step.A}'; <T> if <B> else <T>; <T> or <T>; <T> and <T>
        same(<T>); same(b=<T>, a=<T>); (lambda a=<T>: a)(); getattr(box, 'name', <T>); names.pop()
        <T>.partition('_')[<N>]; table.setdefault(<T>, <T>); table.pop(<T>, <T>); Box(<T>).name
        box.loud; (t := <T>); max(<L>); next(iter(<L>)); partial(same, <T>)(); Step('a').name""",
    "L": """
        [<T>, <T>]; [*<L>, <T>]; <L> + <L>; <L> * <N>; <L>[<N>:]; <L>[::<N>]; list(<D>); list(<T>)
        sorted(<L>); sorted(<L>, reverse=<B>); sorted(<L>, key=len); sorted({*<L>} - {*<L>})
        list(reversed(<L>)); [e + <T> for e in <L> if <B>]; [a + b for a, b in zip(<L>, <L>)]
        [e * i for i, e in enumerate(<L>, <N>)]; [str(i) for i in range(<N>, <N>)]; <T>.split()
        <T>.rsplit(<T>, <N>); list(<D>.values()); [k + v for k, v in <D>.items()]; names.copy()
        list(chain(<L>, <L>)); [b for a, b in pairwise(<L>)]; [s.value for s in Step]
        <L> or <L>; sorted(set(<L>) | set(<L>)); list(e for e in <L> for _ in <L>); rest(*<L>)
        list(each(<L>))""",
    "D": """
        {<T>: <T>, <T>: <T>}; {**<D>, <T>: <T>}; <D> | <D>; dict(zip(<L>, <L>)); dict(<D>, a=<T>)
        dict.fromkeys(<L>, <T>); {v: k for k, v in <D>.items()}; table.copy(); named(**<D>)""",
    "N": """
        len(<L>); len(<T>); len(<D>); <N> + <N>; <N> - <N>; <N> * <N>; <N> // <N>; <N> % <N>; -<N>
        <L>.index(<T>); len(set(<L>))""",
    "B": """
        <T> in <L>; <T> not in <D>; <T> in <T>; <T> == <T>; <L> == <L>; <D> == <D>; <T> < <T>
        <N> < <N> <= <N>; not <L>; not <T>; <B> and <B>; <B> or <B>; <T>.startswith(<T>)
        isinstance(<L>, list); isinstance(<N>, int); <B> is None; <N> == <B>; Step.A == <T>""",
    "S": """
        t = <T>; t += <T>; n += <N>; names = <L>; alias = names; names += <L>; names.append(<T>)
        alias.extend(<L>); names.insert(<N>, <T>); names.remove(<T>); names.sort(); names.reverse()
        names[<N>] = <T>; names[<N>:] = <L>; del names[<N>]; table[<T>] = <T>; table.update(<D>)
        table |= <D>; del table[<T>]; table.clear(); box.name = <T>; box.add(<T>); t, *names = <L>
        t, box.name = box.name, t; setattr(box, 'name', <T>); grow(names, <T>); rename(<T>)
        if <B>:<I>else:<I>; for t in <L>[:3]:<I>; for t in <L>[:3]:<I>    if <B>: break\\nelse:<I>
        while n < 3:\\n    n += 1\\n    names.append(<T>); try:<I>finally:<I>
        match <T>:\\n  case 'a' | 'b_2':<I>  case t:<I>""",
}
_FORMS = {kind: re.split(r"; |\n +", forms.strip()) for kind, forms in _FORMS.items()}
_DEFINITIONS = """\
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from itertools import chain, pairwise
from typing import Literal

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send

class Step(str, Enum):
    A = 'a'
    B = 'b'

@dataclass
class Box:
    name: str = 'box'
    items: list = field(default_factory=list)
    def add(self, item): self.items.append(item)
    @property
    def loud(self): return self.name.upper()

def same(a, b=''): return a + b
def rest(first='', *others): return list(others)
def named(a='', **others): return others
def each(items): yield from items
def grow(items, item): items += [item]
def rename(new):
    global t
    t = new
def f(state): return {}

t, n, box, table = 't', 0, Box(), {'a': 'one', 'b_2': 'two'}
names = alias = ['a', 'c', 'b_2']
"""
_RUNTIME = """\
from pathlib import Path
from studio.runtime import create_server
from studio.runtime.config import LLMConfig, resolve_env_override
from studio.runtime.evaluation import *
from studio.runtime.flow import *
from studio.runtime.orchestrator import *
from studio.runtime.orchestrator.server import build_orchestrator_app
"""
_PLACES = """
    b.add_node(@, f); b.add_node('z', @); b.add_node('z', f, #=@); b.add_edge(@, @); b.node(@, #=@)
    b.add_sequence(@); b.add_conditional_edges('a', @, @); b.add_conditional_edges('a', lambda s: @)
    b.set_entry_point(@); b.compile(#=@); b = StateGraph(@, #=@)
    b.node('z', f, evaluators=[@], #=@); b.node('z', harnessed(f, criteria=@, max_retries=@))
    b.add_node('z', lambda s: Command(goto=@)); b.add_conditional_edges('a', lambda s: [Send(@, s)])
    def g(s) -> Command[Literal[@]]: ...\\nb.add_node(g); b.add_node('z', evaluated(@, #=@))
    b.add_node('z', harnessed(f, criteria=[Criterion(@, @, #=@)], gates=[JsonSchema(@)], #=@))
    b.add_node('z', harnessed(f, criteria=@, gates=[TokenLimit(@), ForbiddenTools(@)]))
    e = evaluator(@, #=@)(f); e = RubricEvaluator(name=@, rubric=@, judge_llm=LLMConfig(model=@))
    @@evaluator('e', #=@)\\ndef e(context): ...; e = GroundednessEvaluator(evidence=@, #=@)
    class E(Evaluator):\\n    name = @\\n    threshold = @\\ne = E(@)
    create_server(card=@, agent=@, #=@)
    build_orchestrator_app(card=@, run_turn=rules_workflow(name=@, #=@), config=Path(@) / @)"""
_PLACES = re.split(r"; |\n +", _PLACES.strip())


def computing(random):
    """A program that may raise. If it doesn't, `wanted` is the name of its flow's one node."""
    steps = "\n".join(_filled("<S>", random, 3) for _ in range(random.randint(0, 3)))
    name = _filled("<T>", random, 3)
    flow = "graph = StateGraph(dict).add_node(wanted, f)"
    return f"{_DEFINITIONS}{steps}\nwanted = 'n' + {name}\n{flow}\n"


def odd(random):
    """Both a graph file and a policy file, with values of any type in any place."""

    def value(_):
        return _filled(random.choice(["<T>", "<L>", "<D>", "<N>", "<?>", "<?>"]), random, 2, 0.3)

    places = "\n".join(random.choices(_PLACES, k=3)).replace("\\n", "\n")
    places = re.sub("#", lambda _: random.choice(KEYWORDS), places)
    places = "@".join(re.sub("@", value, part) for part in places.split("@@"))
    step = _filled("<S>", random, 2, 0.3)
    start = "b = GraphBuilder(dict).add_node('a', f).add_edge(START, 'a')"
    return f"{_RUNTIME}{_DEFINITIONS}{step}\n{start}\n{places}\ngraph = b.compile()\n"


def _filled(form, random, depth, wrong=0.0):
    """`wrong` is how often a value is of another type than its place takes."""

    def part(found):
        kind = found[1]
        if kind == "I":
            inner = _filled("<S>", random, depth - 1, wrong) if depth > 1 else "pass"
            return f"\n{indent(inner, '    ')}\n"
        if kind == "?" or (kind != "S" and random.random() < wrong):
            return f"({random.choice(VALUES)})"
        if kind != "S" and (depth <= 0 or random.random() < 0.3):
            return f"({random.choice(_LEAVES[kind])})"
        made = _filled(random.choice(_FORMS[kind]).replace("\\n", "\n"), random, depth - 1, wrong)
        return made if kind == "S" else f"({made})"

    return re.sub(r"<([TLDNBSI?])>", part, form)
