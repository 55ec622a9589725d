"""Imports WeasyPrint, or says what to install."""

import contextlib
import ctypes.util
import io
import platform
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

from cmreport.errors import RunError

_INSTALL = {
    "debian": "sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-dejavu-core",
    "fedora": "sudo dnf install pango dejavu-sans-fonts",
    "alpine": "sudo apk add pango font-dejavu",
    "arch": "sudo pacman -S pango ttf-dejavu",
    "suse": "sudo zypper install libpango-1_0-0 dejavu-fonts",
    "Windows": "pacman -S mingw-w64-ucrt-x86_64-pango  (in the UCRT64 shell of MSYS2)",
    "Darwin": "brew install pango && brew install --cask font-dejavu",
}


def _install_command() -> str:
    names = [platform.system()]
    with contextlib.suppress(OSError):
        release = platform.freedesktop_os_release()
        names += [release["ID"], *release.get("ID_LIKE", "").split()]
    return _INSTALL[next((name for name in names if name in _INSTALL), "debian")]


@contextlib.contextmanager
def _without_library_search() -> Iterator[None]:
    """WeasyPrint tries several names for each C library, and for each wrong one Python runs ldconfig and gcc.

    That is two fifths of the import's time, and is not needed if the libraries load by their Linux names.
    """
    search = ctypes.util.find_library
    with contextlib.suppress(OSError):
        for name in ("libpangoft2-1.0.so.0", "libharfbuzz-subset.so.0"):
            ctypes.CDLL(name)
        ctypes.util.find_library = lambda name: None
    try:
        yield
    finally:
        ctypes.util.find_library = search


@cache
def load_weasyprint() -> Any:
    """Without Pango the import prints a banner and fails, and without a font it would later crash."""
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(), _without_library_search():
            warnings.filterwarnings("error", ".*No fonts configured")
            import weasyprint
    except (OSError, UserWarning) as error:
        raise RunError(
            "a PDF needs Pango and a font, and one of them is missing. Install them with:\n"
            f"  {_install_command()}\nUntil then, --format html,json works."
        ) from error
    return weasyprint
