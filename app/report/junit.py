"""The report's stages as a JUnit file, for a regression server."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from wavelut.results import Stage, Status

from .content import Report

JUNIT = "testbench/junit.xml"
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit(report: Report) -> bytes:
    """A stage that did not run is `skipped`, or an `error` if the last command required it."""
    return _suite(report.options.name, report.stages)


def unfinished(reason: str) -> bytes:
    """The file of a verification that came to no end."""
    return _suite("wavelut", [Stage("verify", "", "", Status.NOT_RUN, reason, required=True)])


def _suite(name: str, stages: Sequence[Stage]) -> bytes:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=name)
    for row in stages:
        subject = ".".join(filter(None, [name, row.stage, row.part]))
        names = {"classname": subject, "name": row.simulator or row.stage}
        case = SubElement(suite, "testcase", names, time=str(row.seconds))
        SubElement(SubElement(case, "properties"), "property", name="seed", value=str(row.seed))
        # XML has no way to write the control characters that a tool may print.
        detail = re.sub(r"[\x00-\x08\x0b-\x1f]", "?", row.detail)
        if row.status == Status.PASSED:
            SubElement(case, "system-out").text = detail
        elif row.status == Status.FAILED:
            SubElement(case, "failure", message=detail)
        else:
            SubElement(case, "error" if row.required else "skipped", message=detail)
    suite.attrib |= {key: str(len(suite.findall(f".//{tag}"))) for key, tag in _TOTALS.items()}
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True) + b"\n"
