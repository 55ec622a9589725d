"""The PDF: the fullest layout whose summary fits page 1, with the results attached."""

import unicodedata
from collections.abc import Callable, Mapping

from cmreport.report.formats.html import HtmlReport
from cmreport.report.sections.summary import LAYOUTS
from cmreport.report.wording.notices import code_point
from cmreport.results import ResultsRecord
from cmreport.results.notices import Notice, notice
from cmreport.typesetting.second_process import SecondProcess
from cmreport.typesetting.typesetter import Typesetter

_EAST_ASIAN = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH", "BOPOMOFO")


def make_pdf(
    report: HtmlReport, results: ResultsRecord, attachments: Mapping[str, bytes], is_customised: bool
) -> tuple[bytes, list[Notice]]:
    """The PDF, and a notice if no font has some character. The caller then asks again with that notice.

    Characters that the notice names are printed as their codes: as empty boxes, labels would look alike.
    """
    noticed = (each["values"]["characters"] for each in results.notices if each["code"] == "missing_glyphs")
    spelled = {ord(each): f"[{code_point(each)}]" for each in "".join(noticed)}
    typesetter = SecondProcess.running or Typesetter()
    _lay_out(
        report, lambda html: typesetter.lay_out(html.translate(spelled) if spelled else html, is_customised)
    )
    content, undrawn = typesetter.write(attachments, results.run["time"], is_customised)
    if not undrawn:
        return content, []
    needed = ", ".join(dict.fromkeys(map(_font_for, undrawn)))
    return content, [notice("missing_glyphs", characters=undrawn, font=needed)]


def _lay_out(report: HtmlReport, fits: Callable[[str], bool]) -> None:
    """`fits` lays out pages, and its last ones are written."""
    too_long = set()
    if report.is_light:  # A trial of page 1 alone is quicker than all the pages, but wasted if it fits.
        if fits(report.html()):
            return
        too_long.add(report.html(only_summary=True))
    for layout in LAYOUTS:
        trial = report.html(layout, only_summary=True)
        if layout is LAYOUTS[-1] or (trial not in too_long and fits(trial)):
            break
        too_long.add(trial)
    fits(report.html(layout))


def _font_for(character: str) -> str:
    if unicodedata.name(character, "").startswith(_EAST_ASIAN):
        return "Noto Sans CJK (fonts-noto-cjk)"
    is_emoji = unicodedata.category(character) == "So" and character > "\u2600"
    return "Noto Color Emoji (fonts-noto-color-emoji)" if is_emoji else "Noto Sans (fonts-noto-core)"
