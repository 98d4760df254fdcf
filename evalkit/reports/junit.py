"""JUnit XML: a suite for each run, with failures and errors kept apart."""

import re
from collections.abc import Iterable
from xml.etree import ElementTree

from evalkit._util.errors import Exit
from evalkit._util.redaction import redact
from evalkit._util.terminal import printable
from evalkit.reports.sections import list_bundled, list_warnings
from evalkit.stats.tags import is_critical_failure
from evalkit.store.history import History
from evalkit.store.outcome import Outcome

_ELEMENTS = {"failed": "failure", "error": "error", "skipped": "skipped"}


def document(suites: Iterable[ElementTree.Element]) -> str:
    root = ElementTree.Element("testsuites")
    root.extend([each for each in suites if len(each)])
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode", xml_declaration=False)
    # XML has no way to carry control characters, even escaped.
    text = re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def is_red(suite: ElementTree.Element) -> bool:
    return any(each.tag in ("failure", "error") for each in suite.iter())


def suite_of(outcome: Outcome) -> ElementTree.Element:
    history, name = outcome.history, "evalkit"
    if history:
        name = history.manifest.name + (" (simulated)" if history.manifest.simulated else "")
    suite = ElementTree.Element("testsuite", name=redact(name))

    def add(title: str, status: str, reasons: list[str], message: str = "", **more: str) -> None:
        test = ElementTree.SubElement(
            suite, "testcase", {"name": redact(title), "classname": redact(name), **more}
        )
        if tag := _ELEMENTS.get(status):
            said = ElementTree.SubElement(test, tag, message=redact(message or reasons[0]))
            said.text = redact("\n".join(reasons))

    if history and (exam := history.main):
        attempts, skipped = history.totals(exam).outlines, exam.skipped_attempts
        repeated = any(each.repeat for each in attempts) or any(n for _, n in skipped)
        title = ("{}[{}]" if repeated else "{}").format
        for each in history.stream(exam):
            reasons = [
                f"{label}: {why}"
                for label, verdict in each.verdicts.items()
                if verdict.status == each.status
                for why in verdict.reasons or [f"scored {verdict.score}"]
            ]
            message = f"Critical case. {reasons[0]}" if is_critical_failure(each) else ""
            seconds = str(round(each.transcript.agent_seconds, 3))
            add(title(each.case.id, each.repeat), each.status, reasons, message, time=seconds)
        for case_id, repeat in skipped:
            add(title(case_id, repeat), "skipped", exam.skipped[case_id], time="0")
    if stopped := outcome.report.get("stopped"):
        # Without this, a run cut short after some passes would look green.
        add("the run finished", "error", [], stopped)
    for section in list_bundled(history) if history and outcome.code == Exit.NO else ():
        if failure := section.explain_failure():
            add(failure.test, "failed", failure.reasons, failure.message)
    if outcome.code != Exit.DONE and not is_red(suite):
        status = "failed" if outcome.code == Exit.NO else "error"
        why = f"The command ended with exit code {outcome.code:d}. Its output says why."
        add("the command succeeded", status, [why])
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    if history and len(suite) and (opening := _list_opening(history)):
        suite.insert(0, properties := ElementTree.Element("properties"))
        for key, text in opening:
            ElementTree.SubElement(properties, "property", name=key, value=redact(text))
    return suite


def _list_opening(history: History) -> list[tuple[str, str]]:
    """A gate that ships, or one that ends a loop, fails no test in which to say what it found."""
    headlines = filter(None, (each.write_headline() for each in list_bundled(history)))
    warnings = [("warning", each) for each in list_warnings(history)]
    return [*warnings, *(("result", each) for each in headlines)]
