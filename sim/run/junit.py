"""Checks as one JUnit file, for a regression server."""

import re
from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .simulation import Check


def junit(suite_name: str, cases: Sequence[tuple[str, Check, bool]]) -> bytes:
    """Each case has the name of what was checked, the check, and whether it may be skipped."""
    root, tally = Element("testsuites"), Counter[str]()
    suite = SubElement(root, "testsuite", name=suite_name)
    for subject, check, may_skip in sorted(cases, key=lambda case: (case[0], case[1].simulator)):
        names = {"classname": f"{suite_name}.{subject}", "name": check.simulator}
        case = SubElement(suite, "testcase", names, time=str(check.seconds))
        SubElement(SubElement(case, "properties"), "property", name="seed", value=str(check.seed))
        # XML has no way to write the control characters that a tool may print.
        detail = re.sub(r"[\x00-\x08\x0b-\x1f]", "?", check.detail)
        if check.status == "passed":
            SubElement(case, "system-out").text = detail
            continue
        kind = "failure" if check.status == "failed" else "skipped" if may_skip else "error"
        SubElement(case, kind, message=detail)
        tally[kind] += 1
    counts = len(cases), tally["failure"], tally["error"], tally["skipped"]
    suite.attrib |= dict(
        zip(("tests", "failures", "errors", "skipped"), map(str, counts), strict=True)
    )
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True) + b"\n"
