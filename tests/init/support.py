import json
import re
from pathlib import Path

import cmreport
from cmreport.cli.start import init
from tests.inputs.helpers import write
from tests.support import row


def guessed(*files, **options):
    init([Path(file) for file in files], Path("c.yaml"), **options)
    return Path("c.yaml").read_text("utf-8")


def choose_first(text):
    return re.sub(r"(# CHOOSE:.*\n(?: *#(?! \w+: ).*\n)*)( *)# ", r"\1\2", text)


def write_records(name, records):
    return write(name, "\n".join(map(json.dumps, records)).encode())


def accuracies(config):
    """Each model's right answers and cases."""
    Path("chosen.yaml").write_text(config, encoding="utf-8")
    results = cmreport.evaluate("chosen.yaml")
    rows = {
        each["name"]: row(results.metrics, model=each["name"], metric="accuracy") for each in results.models
    }
    return {name: (found["numerator"], found["denominator"]) for name, found in rows.items()}
