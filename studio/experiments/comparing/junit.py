"""A gate as JUnit XML. Its conditions are the tests, so the file fails just when the gate does."""

import re
from collections import defaultdict
from xml.etree import ElementTree

from studio.experiments.comparing.gate import Gate
from studio.experiments.results import DatasetRun
from studio.experiments.summary import ALL_CHECKS, faults_of

LISTED_CASES = 100

# XML 1.0 can't hold these, not even escaped.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit(run: DatasetRun, gate: Gate) -> str:
    counts = {
        "tests": str(len(gate.conditions)),
        "failures": str(len(gate.failures)),
        "errors": "0",
    }
    root = ElementTree.Element("testsuites", counts)
    seconds = f"{(run.ended_at or run.started_at) - run.started_at:.3f}"
    suite = ElementTree.SubElement(root, "testsuite", counts, name=run.name, time=seconds)
    properties = ElementTree.SubElement(suite, "properties")
    for name in ("id", "graph", "cases_digest", "code_digest", "policies_digest"):
        ElementTree.SubElement(properties, "property", name=name, value=getattr(run, name))
    behind = _faults_by_check(run)
    for condition in gate.conditions:
        test = ElementTree.SubElement(
            suite, "testcase", classname=f"{run.graph}.{condition.kind}", name=condition.check
        )
        if condition.holds:
            ElementTree.SubElement(test, "system-out").text = condition.message
        else:
            failure = ElementTree.SubElement(test, "failure", message=condition.message)
            failure.text = "\n".join([condition.message, *behind[condition.check][:LISTED_CASES]])
    ElementTree.indent(root)
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _faults_by_check(run: DatasetRun) -> dict[str, list[str]]:
    faults = defaultdict(list)
    for repeat in run.repeats:
        for name, said in faults_of(repeat):
            faults[name].append(f"{repeat.case}: {said}")
            faults[ALL_CHECKS].append(f"{repeat.case}: {name}: {said}")
    return faults
