"""junit.xml: a test case for each gate."""

from collections import Counter
from xml.etree import ElementTree

from cmreport.report.language import _, as_typed, plain
from cmreport.report.names import group_name
from cmreport.report.view import View
from cmreport.report.wording import codes, gates
from cmreport.results.rows import BLOCKING


def junit_xml(view: View) -> bytes:
    results = view.results
    totals = {
        "tests": str(len(results.gates) or 1),
        "failures": str(sum(gate["status"] in BLOCKING for gate in results.gates)),
        "errors": "0",
        "skipped": str(sum(gate["status"] == "skipped" for gate in results.gates)),
        "time": "0",
    }
    root = ElementTree.Element("testsuites", totals)
    about = {
        "name": plain(view.title),
        "timestamp": plain(as_typed(results.run["time"].removesuffix("Z"))),
    }
    suite = ElementTree.SubElement(root, "testsuite", about | totals)
    if not results.gates:  # Jenkins takes a file without a test case for an error.
        ElementTree.SubElement(
            suite, "testcase", classname="cmreport", name=plain(_("The report was made")), time="0"
        )
    seen: Counter[tuple[str, str]] = Counter()
    for gate in results.gates:
        model = plain(as_typed(gate["model"] or "cmreport"))
        name = plain(as_typed(gate["name"]) + (f" [{group_name(gate['group'])}]" if gate["group"] else ""))
        # Readers merge test cases of one name, which could hide a failure.
        seen[model, name] += 1
        name += f" ({seen[model, name]})" if seen[model, name] > 1 else ""
        case = ElementTree.SubElement(suite, "testcase", classname=model, name=name, time="0")
        message = plain(
            f"{codes.status(gate['status'])}: {gates.rule(view, gate)}: {gates.observed(view, gate)}"
        )
        message += plain(f". {remark}") if (remark := gates.remark(view, gate)) else ""
        if gate["status"] in BLOCKING:
            ElementTree.SubElement(case, "failure", message=message, type=gate["status"]).text = message
        elif gate["status"] == "skipped":
            ElementTree.SubElement(case, "skipped", message=message)
        else:
            ElementTree.SubElement(case, "system-out").text = message
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"
