"""The house style: the config's report options, with the files that they name checked and read."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

from cmreport.config.schema import Report
from cmreport.errors import FaultCode, printable
from cmreport.report.parts import data_uri

MOST_LOGO_BYTES = 300_000
_LOGO_URI = re.compile(r"data:image/(png|jpeg|svg\+xml);base64,[A-Za-z0-9+/]+=*")


@dataclass(frozen=True)
class Style:
    options: Report
    logo: str | None = None
    """A data URI."""
    templates: Path | None = None


def load_style(options: Report, locate: Callable[[str], Path], at: Callable[..., str]) -> Style:
    """`locate` finds a path as it is written, and `at` says where a key was set."""
    templates = None if options.templates is None else locate(options.templates)
    if templates is not None and not templates.is_dir():
        raise FaultCode.BAD_STYLE.at(
            at("report", "templates"), f"{printable(str(templates))} is not a folder. Correct the path."
        )
    logo = None if options.logo is None else _read_logo(locate(options.logo), at("report", "logo"))
    return Style(options, logo, templates)


def _read_logo(path: Path, where: str) -> str:
    def fault(problem: str) -> Exception:
        return FaultCode.BAD_STYLE.error(f"{where}: {printable(str(path))} {problem}")

    try:
        with path.open("rb") as file:
            content = file.read(MOST_LOGO_BYTES + 1)
    except OSError as error:
        raise fault(f"cannot be read ({error.strerror}). Correct the path.") from error
    if len(content) > MOST_LOGO_BYTES:
        raise fault(f"is over {MOST_LOGO_BYTES // 1000} kB. Use a smaller picture.")
    kind_of = _svg_kind if path.suffix.lower() == ".svg" else _raster_kind
    return data_uri(kind_of(content, fault), content)


def _raster_kind(content: bytes, fault: Callable[[str], Exception]) -> str:
    from PIL import Image

    try:
        with Image.open(BytesIO(content), formats=["PNG", "JPEG"]) as picture:
            picture.load()
            return "png" if picture.format == "PNG" else "jpeg"
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise fault("is not a whole PNG, JPEG or SVG picture. Save it as one.") from error


def _svg_kind(content: bytes, fault: Callable[[str], Exception]) -> str:
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise fault(f"is not valid SVG ({error}). Export it again.") from error
    if not root.tag.endswith("}svg"):
        raise fault("is not an SVG picture. Export it again.")
    drawn = [each for each in root.iter() if not each.tag.endswith("}a")]
    for key, link in (item for each in drawn for item in each.items()):
        if key.endswith("href") and not link.startswith(("#", "data:")):
            raise fault(f"refers to {printable(link)}, which a report may not read. Embed it.")
    return "svg+xml"


def stored_logo(uri: str | None) -> str | None:
    """The logo that stored results carry, which may have come from a stranger."""
    if uri is not None and not _LOGO_URI.fullmatch(uri):
        raise FaultCode.BAD_RESULTS.error(
            "the stored logo is not a picture. Leave it out with --set report.logo="
        )
    return uri
