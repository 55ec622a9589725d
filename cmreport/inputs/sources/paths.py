"""The columns that a path gives: named parts such as `{seed}`, and `key=value` folders."""

import glob
import os
import re
from urllib.parse import unquote

_NAMED = re.compile(r"\{([^{}/,*?\[\]]+)\}")
_TOKEN = re.compile(rf"{_NAMED.pattern}|\*\*/|\[!?.[^]]*\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]", "/": "/+"}


class PathPattern:
    """A glob in which `{name}` is a `*` that must match something."""

    def __init__(self, written: str) -> None:
        self.glob = re.sub(rf"(?:{_NAMED.pattern})+\*?|\*(?:{_NAMED.pattern})+", "*", written)
        self.is_glob = glob.has_magic(self.glob)
        self._names: list[str] = []
        self._regex = re.compile("".join(map(self._piece, _TOKEN.finditer(written))), re.DOTALL)

    def _piece(self, token: re.Match[str]) -> str:
        """The regular expression for a named part, a wildcard, a set such as `[ab]`, or a character."""
        text, name = token[0], token[1]
        if name is None:
            is_set = len(text) > 1 and text.startswith("[")
            return "[^/]" if is_set else _WILDCARDS.get(text, re.escape(text))
        if name in self._names:
            return f"(?:\\{self._names.index(name) + 1})"
        self._names.append(name)
        return "([^/]+)"

    def parts(self, path: str) -> dict[str, str] | None:
        """The named parts of a path that the glob found. None if one is empty, or one name has two values."""
        if not self._names:
            return {}
        match = self._regex.fullmatch(path)
        return match and dict(zip(self._names, match.groups(), strict=True))


def with_slashes(path: str) -> str:
    """Windows takes either slash. Elsewhere a backslash is part of a name."""
    return path.replace(os.sep, "/")


def folder_parts(path: str) -> dict[str, str]:
    """`{"site": "A"}` of `site=A/part-0.parquet`, as Hive and Spark partition a table."""
    pairs = (folder.partition("=") for folder in with_slashes(path).split("/")[:-1])
    return {
        unquote(key): "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }
