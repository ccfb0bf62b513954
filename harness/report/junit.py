"""Results as JUnit XML, for CI systems."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from harness.core.results import CellResult, RunResult
from harness.core.vocabulary import Verdict
from harness.report.details import details, scenario_and_name
from harness.report.text import printable

_TOOL = "gpu-harness"
_OUTCOME_TAGS = {
    Verdict.FAILED: "failure",
    Verdict.FLAKY: "failure",
    Verdict.ERROR: "error",
    Verdict.NOT_RUN: "error",
    Verdict.SKIPPED: "skipped",
    Verdict.KNOWN_ISSUE: "skipped",
}


def junit_xml(run: RunResult) -> str:
    # Many CI systems show no properties, so the name carries the three choices too.
    name = f"{_TOOL} (provider {run.provider}, gpu {run.gpu}, stack {run.stack})"
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=name)
    suite.append(_properties(run))
    suite.extend([_cell_case(cell) for cell in run.cells])
    if problems := _run_problems(run):
        case = SubElement(suite, "testcase", classname=_TOOL, name="run", time="0")
        error = SubElement(case, "error", type="error", message=_first_line(problems[0]))
        error.text = "\n".join(problems)
    totals = {
        "tests": str(len(suite.findall("testcase"))),
        "failures": str(len(suite.findall("testcase/failure"))),
        "errors": str(len(suite.findall("testcase/error"))),
        "time": f"{sum(sum(cell.seconds.values()) for cell in run.cells):.3f}",
    }
    root.attrib.update(totals)
    suite.attrib.update(totals, skipped=str(len(suite.findall("testcase/skipped"))))
    return _serialize(root)


def _properties(run: RunResult) -> Element:
    choices = {"provider": run.provider, "gpu": run.gpu, "stack": run.stack, "cluster": run.cluster}
    properties = Element("properties")
    for name, value in [
        *choices.items(),
        *(("substituted", part) for part in run.substituted),
        *((f"environment.{name}", value) for name, value in run.environment.items()),
    ]:
        SubElement(properties, "property", name=name, value=value)
    return properties


def _cell_case(cell: CellResult) -> Element:
    scenario, name = scenario_and_name(cell)
    seconds = f"{sum(cell.seconds.values()):.3f}"
    case = Element("testcase", classname=scenario or _TOOL, name=name, time=seconds)
    lines = details(cell)
    if tag := _OUTCOME_TAGS.get(cell.verdict):
        message = ": ".join([cell.verdict, *map(_first_line, lines[:1])])
        SubElement(case, tag, type=cell.verdict, message=message).text = "\n".join(lines)
    elif lines:
        SubElement(case, "system-out").text = "\n".join(lines)
    return case


def _run_problems(run: RunResult) -> list[str]:
    """Whatever would leave the file green although the run gave no verdict."""
    problems = [*run.errors, *(["the run was interrupted"] if run.interrupted else [])]
    if not problems and all(cell.verdict is Verdict.SKIPPED for cell in run.cells):
        return ["no cell was judged"]
    return problems


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0].rstrip()


def _serialize(root: Element) -> str:
    # ElementTree escapes markup, but writes characters that XML forbids as they are.
    for element in root.iter():
        element.text = element.text and printable(element.text)
        element.attrib = {name: printable(value) for name, value in element.items()}
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
