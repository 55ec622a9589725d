"""Addresses of files and databases, and how they are shown without their passwords and tokens."""

import os
import re
from typing import Any
from urllib.parse import quote, unquote

VARIABLE = re.compile(r"\$\{(\w+)\}")
_START = re.compile(r"[A-Za-z][\w+]+://|runs:/")
_NAMES_A_SECRET = re.compile("TOKEN|SECRET|PASS|PWD|KEY|SIG|CREDENTIAL|AUTH|SAS", re.IGNORECASE)
_PLAIN_HOST = re.compile(r"([\w.${}*-]*|\[[\da-f:]+\])(:\d+)?", re.IGNORECASE)


class Address(str):
    """The whole address, for the library that contacts it. Anything that is printed or stored is `shown`."""

    shown: str
    secrets: list[str]
    secret_variables: list[str]
    """The values of the variables in it whose names say that they are secret."""

    def __repr__(self) -> str:
        return repr(self.shown)

    def scrubbed(self, message: object) -> str:
        """A library's message without the secrets, since it may repeat any part of the address."""
        return " ".join(without_secrets(_masked(str(message), self.secrets)).split())

    def of_match(self, found: str) -> "Address":
        """The address of a file that this folder or glob means. A `?` or `#` in it is part of its name."""
        match = Address(found)
        vars(match).update(vars(self), shown=_masked(found, self.secret_variables))
        return match


def _masked(text: str, secrets: list[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def is_address(text: str) -> bool:
    return bool(_START.match(text))


def as_shown(value: Any) -> Any:
    """An address without its secrets. Any other value stays as it is."""
    return value.shown if isinstance(value, Address) else value


def make_address(written: str, is_database: bool = False, expand: bool = True) -> Address:
    """`written` is as in the config, with each `${NAME}` still in it."""
    login_ends = len(written) - len(_after_login(written, is_database)[1])
    names = VARIABLE.findall(written) if expand else []

    def filled(match: re.Match[str], keep_secrets: bool) -> str:
        if not expand or (keep_secrets and match.start() and _NAMES_A_SECRET.search(match[1])):
            return match[0]
        # A password is escaped, so that its own @ or / does not end it, and its own %41 is no A.
        before = written[: match.start()]
        is_login = "://" in before and match.end() < login_ends
        is_escaped = is_login or (is_database and before.lower().endswith(("?password=", "&password=")))
        return quote(os.environ[match[1]], safe=":") if is_escaped else os.environ[match[1]]

    address = Address(VARIABLE.sub(lambda match: filled(match, False), written))
    login = _after_login(address, is_database)[0]
    in_query = re.findall(r"[?&;#](?:[^=&]*=)?([^&]{4,})", address)
    address.secret_variables = [os.environ[name] for name in names if _NAMES_A_SECRET.search(name)]
    hidden = [login.partition(":")[2] or ("" if is_database else login), *in_query, *address.secret_variables]
    if is_database and "@" in hidden[0]:  # The driver takes the part after the first @ for the host.
        hidden += hidden[0].split("@")
    address.secrets = [each for secret in hidden if secret for each in {secret, unquote(secret)}]
    address.shown = _shown(VARIABLE.sub(lambda match: filled(match, True), written), is_database)
    return address


def _after_login(address: str, is_database: bool) -> tuple[str, str]:
    """Splits `user:password@host/path` at the @ that ends the login, which a password may also hold."""
    rest = address.partition("://")[2]
    host = re.split("[/?#]", rest)[0]
    if "@" in host and not is_database:
        login = host.rpartition("@")[0]
    elif not host or (not is_database and _PLAIN_HOST.fullmatch(host)):
        login = ""
    else:
        login = rest.rpartition("@")[0]
    return login, rest[len(login) + 1 :] if login else rest


def _shown(address: str, is_database: bool) -> str:
    if not (start := _START.match(address)):
        return "<database>"
    if start[0] == "runs:/":
        return address
    login, rest = _after_login(address, is_database)
    # An @ after a ? may be inside a password on either side of it, so neither side is shown.
    return start[0] + ("…" if "?" in login else re.split("[?#;]", rest)[0])


def without_secrets(text: str) -> str:
    """Any text, with the login and the query cut from each address in it."""
    rest = r"""(?:\S*[^\s'",.)])?"""  # Of the word, up to any marks that close it.
    text = re.sub(rf"(?<=://)\S*@|(?<=\S)\?\S*={rest}", "", text)
    return re.sub(rf"(://[^\s?#;]*)[?#;]{rest}", r"\1", text)
