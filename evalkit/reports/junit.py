"""JUnit XML from JSON reports: a suite for each run, with failures and errors kept apart."""

import re
from collections.abc import Iterable
from typing import Any
from xml.etree import ElementTree

from evalkit._util.errors import Exit
from evalkit._util.redaction import redact_data
from evalkit._util.terminal import printable

_ELEMENTS = {"failed": "failure", "error": "error", "skipped": "skipped"}


def junit(reports: Iterable[dict[str, Any]]) -> str:
    root = ElementTree.Element("testsuites")
    runs = (report for report in reports if report.get("cases") or report.get("stopped"))
    root.extend([_suite(redact_data(report)) for report in runs])
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode", xml_declaration=False)
    # XML has no way to carry control characters, even escaped.
    text = re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def _suite(report: dict[str, Any]) -> ElementTree.Element:
    cases, name = report.get("cases", []), report.get("name", "evalkit")
    name += " (simulated)" if report.get("model", {}).get("simulated") else ""
    suite = ElementTree.Element("testsuite", name=name)
    repeated = any(case["repeat"] for case in cases)
    for case in cases:
        title = f"{case['id']}[{case['repeat']}]" if repeated else case["id"]
        test = ElementTree.SubElement(
            suite, "testcase", name=title, classname=name, time=str(case["seconds"])
        )
        if tag := _ELEMENTS.get(case["status"]):
            reasons = case.get("reasons") or [
                f"{label}: {why}"
                for label, verdict in case["verdicts"].items()
                if verdict["status"] == case["status"]
                for why in verdict["reasons"] or [f"scored {verdict['score']}"]
            ]
            ElementTree.SubElement(test, tag, message=reasons[0]).text = "\n".join(reasons)
    if report["stopped"]:
        # Without this, a run cut short after some passes would look green.
        test = ElementTree.SubElement(suite, "testcase", name="the run finished", classname=name)
        ElementTree.SubElement(test, "error", message=report["stopped"])
    if report.get("exit_code") == Exit.NO and (gate := report.get("gate")):
        test = ElementTree.SubElement(suite, "testcase", name="the gate ships", classname=name)
        said = ElementTree.SubElement(test, "failure", message=gate["decision"])
        said.text = "\n".join(gate["reasons"])
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    return suite
