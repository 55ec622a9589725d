"""Gives each label that was cut to fit its full text, which a browser shows on hover."""

import re
from functools import cache

from markupsafe import Markup, escape

from cmreport.errors import printable
from cmreport.results import ResultsRecord

_CUT = re.compile(r'class="cut">([^<]*)<')


def with_full_labels(html: str, results: ResultsRecord) -> str:
    """Labels are cut in the middle, so a cut one stands for the name that starts and ends as it does."""
    if not _CUT.search(html):
        return html
    names = [
        *(model["name"] for model in results.models),
        *(results.class_names.get(label, label) for label in results.classes),
        *(value for size in results.groups for value in size["group"].values() if value),
        *(gate["name"] for gate in results.gates),
    ]
    distinct = list(dict.fromkeys(map(printable, names)))

    @cache
    def titled(text: str) -> str:
        start, _, end = Markup(text).unescape().partition("…")
        full = [name for name in distinct if name.startswith(start) and name.endswith(end)]
        title = f' title="{escape(" | ".join(full))}"' if full else ""
        return f'class="cut"{title}>{text}<'

    return _CUT.sub(lambda match: titled(match[1]), html)
