"""Small copies of the cases' pictures, read from one folder and from nowhere else."""

import base64
import os
import warnings
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from cmreport.cases import Cases
from cmreport.config import Config
from cmreport.errors import FaultCode, printable, quoted
from cmreport.results.examples import Example
from cmreport.results.notices import Notice, notice

_SIDES, _MOST_BYTES = (128, 96, 64, 32), 4200
"""The first side, in pixels, at which a picture fits in so many bytes is taken."""
_MOST_PIXELS = 20_000_000
"""A picture is decoded whole, however small its file, and that takes up to 16 bytes a pixel."""
_SAMPLED_SIDE = 2048
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP")
_MAY_LEAVE = r"\.\.|^[/\\]|^[A-Za-z]:"


class PictureFolder:
    def __init__(self, config: Config, folder: str) -> None:
        self._written, self._where = printable(folder), config.at("examples", "image")
        self._path = config.path(folder).resolve()
        if not self._path.is_dir():
            raise FaultCode.NO_SUCH_FILE.at(
                self._where, f"{self._written} is not a folder. Correct `folder`."
            )

    def check(self, column: Any) -> None:
        """Refuse a path that leaves the folder as it is written, whether or not its case will be shown."""
        paths = column.cast("large_string")
        for name in pc.unique(paths.filter(pc.match_substring_regex(paths, _MAY_LEAVE))).to_pylist():
            if not Path(os.path.normpath(self._path / name)).is_relative_to(self._path):
                self._find(name)

    def _find(self, name: str) -> Path:
        """Links are followed first, since one could lead outside."""
        path = Path(os.path.realpath(self._path / printable(name)))
        if not path.is_relative_to(self._path):
            raise FaultCode.REFUSED_SOURCE.at(
                self._where,
                f"the picture {quoted(name)} is outside the folder {self._written}. "
                "Correct its path, or name a folder that holds every picture.",
            )
        return path

    def thumbnail(self, name: str) -> str | None:
        """A data URI, or None if there is no such picture or it is too large."""
        from PIL import Image

        path = self._find(name)
        try:
            if not path.is_file():
                return None
            with (
                warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
                Image.open(path, formats=_FORMATS) as picture,
            ):
                if not picture.info.get("progressive"):  # Other JPEGs decode at an eighth of the size.
                    picture.draft(None, (_SIDES[0], _SIDES[0]))
                return _encoded(picture) if picture.width * picture.height <= _MOST_PIXELS else None
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
            return None


def read_thumbnails(
    config: Config, cases: Iterable[Cases], shown: Iterable[Example]
) -> tuple[dict[str, str], list[Notice]]:
    """The pictures of the cases that are shown, by their paths."""
    if not (config.example_options and (image := config.example_options.image)):
        return {}, []
    folder = PictureFolder(config, image.folder)
    for each in cases:
        if image.column in each.others:
            folder.check(each.others[image.column])
    found = {name: folder.thumbnail(name) for name in dict.fromkeys(each["image"] for each in shown) if name}
    missing = [name for name, uri in found.items() if uri is None]
    notices = [notice("pictures_missing", files=missing[:1], count=len(missing))] if missing else []
    return {name: uri for name, uri in found.items() if uri}, notices


def _encoded(picture: Any) -> str:
    """Only the pixels are kept: a photograph's metadata can say where it was taken."""
    from PIL import Image, ImageOps

    picture.draft(None, (_SIDES[0], _SIDES[0]))
    # This works in every mode and copies nothing, so that the copies below are small.
    picture.thumbnail((_SAMPLED_SIDE, _SAMPLED_SIDE), Image.Resampling.NEAREST, reducing_gap=None)
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):  # Scans have more than eight bits, which Pillow would clip.
        values = np.nan_to_num(np.asarray(picture, float), posinf=0, neginf=0)
        picture = Image.fromarray((255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8))
    picture = picture.convert("RGBA")
    picture.thumbnail((_SIDES[0], _SIDES[0]))
    small = Image.new("RGB", picture.size, "white")
    small.paste(picture, mask=picture)
    for side, kind in ((side, kind) for side in _SIDES for kind in ("png", "jpeg")):
        small.thumbnail((side, side))
        content = BytesIO()
        small.save(content, kind, quality=70)
        if content.tell() <= _MOST_BYTES:
            return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
    raise AssertionError("the smallest side always fits")
