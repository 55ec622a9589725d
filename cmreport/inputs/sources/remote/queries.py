"""The rows of one SELECT, through SQLAlchemy."""

import json
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from cmreport.config.addresses import Address
from cmreport.errors import FaultCode, RunError, listed, printable
from cmreport.inputs.cells import as_strings, decimal_text
from cmreport.inputs.formats.base import Reader
from cmreport.inputs.formats.typed import ParquetReader
from cmreport.inputs.sources.remote.copies import CopiedSource, import_optional, unfinished, while_answering

_BATCH_ROWS = 2**14
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/""", re.DOTALL)
_ONE_SELECT = re.compile(r"[\s(]*(select|with|values|table)\b[^;]*[\s;]*", re.IGNORECASE)
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    **dict.fromkeys(("postgresql", "mysql", "mariadb", "oracle"), "SET TRANSACTION READ ONLY"),
}
_SHORTEN_TIMEOUT = (
    "SELECT set_config(name, least(nullif(setting::int, 0), {})::text, true) "
    "FROM pg_settings WHERE name = 'statement_timeout'"
)
"""So that PostgreSQL stops too, once the wait is over. A shorter limit of the role stays. 0 means none."""
_SERVER_STATES = ("40", "53", "55P03", "57", "58")
"""How an SQLSTATE starts if the query is sound, but met a conflict, a lock, a limit or a failing server."""
_RULE = "`query` is one SELECT, which runs in a read-only transaction."


class Query(CopiedSource):
    def __init__(self, database: Address, query: str, timeout: float, path: Callable[[str], Path]) -> None:
        """`path` finds an SQLite file, which is relative to the config."""
        self.name = f"{database.shown}, query {sha256(query.encode()).hexdigest()[:8]}"
        self.identity = database, query
        self._database, self._query, self._timeout, self._path = database, query, timeout, path
        self._rows_hash, self._has_connected = sha256(), False
        if not _ONE_SELECT.fullmatch(_QUOTED.sub(" ", query)):
            raise FaultCode.REFUSED_SOURCE.error(f"{printable(self.name)} was not run. {_RULE}")

    def own_reader(self) -> Reader:
        reader = ParquetReader(self)
        reader.layout = "the rows of a query"
        return reader

    def digest(self) -> str:
        """The SHA-256 of the rows as CSV text, in the order in which they came."""
        self.copy.check_unchanged()
        return self._rows_hash.hexdigest()

    def fetch(self, folder: Path) -> Path:
        sql = import_optional("sqlalchemy", "sql", self._database.shown)
        engine, copy = self._engine(sql), folder / "rows"
        # No error is chained, as a driver's may repeat the password.
        try:
            while_answering(lambda: self._copy_rows(engine, copy), self.name, self._timeout, folder)
        except sql.exc.DBAPIError as error:
            reason = self._database.scrubbed(error.orig)
            is_servers_fault = (getattr(error.orig, "sqlstate", None) or "").startswith(_SERVER_STATES)
            if is_servers_fault or error.connection_invalidated or not self._has_connected:
                raise unfinished(self.name, reason) from None
            raise FaultCode.REFUSED_SOURCE.at(
                printable(self.name), f"{printable(reason[:300])}. {_RULE}"
            ) from None
        return copy

    def _engine(self, sql: Any) -> Any:
        name = printable(self._database.shown)
        try:
            url = sql.make_url(str(self._database))
            if url.drivername in ("postgres", "postgresql"):
                url = url.set(drivername="postgresql+psycopg")
            if url.get_backend_name() == "sqlite":
                if not (file := self._path(url.database or "")).is_file():  # SQLite would make an empty one.
                    raise FaultCode.NO_SUCH_FILE.at(name, "no such file. Paths are relative to the config.")
                url = url.set(database=str(file))
            return sql.create_engine(url, poolclass=sql.NullPool)
        except ImportError as error:
            package = '"psycopg[binary]"' if url.drivername == "postgresql+psycopg" else error.name
            raise RunError(
                f"{name} needs a driver that is not installed. Run: pip install {package}"
            ) from None
        except sql.exc.NoSuchModuleError:
            raise RunError(f"{name}: SQLAlchemy has no such dialect. Correct it, or install it.") from None
        except (sql.exc.ArgumentError, ValueError):
            raise FaultCode.BAD_VALUE.error(
                f"{name} is not a database's URL. Write it like postgresql://user@host/name."
            ) from None

    def _copy_rows(self, engine: Any, copy: Path) -> None:
        with engine.connect() as connection:  # Leaving it rolls back.
            self._has_connected = True
            if statement := _READ_ONLY.get(engine.dialect.name):
                connection.exec_driver_sql(statement)
            if engine.dialect.name == "postgresql":
                milliseconds = int(min(self._timeout * 1000 + 5000, 2**31 - 1))
                connection.exec_driver_sql(_SHORTEN_TIMEOUT.format(milliseconds))
            streaming = connection.execution_options(stream_results=True, no_parameters=True)
            result = streaming.exec_driver_sql(self._query).yield_per(_BATCH_ROWS)
            names = list(result.keys())
            if twice := {name for name in names if names.count(name) > 1}:
                raise FaultCode.AMBIGUOUS_LAYOUT.error(
                    f"{printable(self.name)} gives {listed(twice)} twice. Rename one with AS."
                )
            # All is text, as in a CSV file, since a column of SQLite may change its type from row to row.
            schema, rows = pa.schema([(name, pa.string()) for name in names]), 0
            with pyarrow.parquet.ParquetWriter(copy, schema) as writer:
                for part in result.partitions():
                    hashed, read = zip(*map(_hashed_and_read, zip(*part, strict=True)), strict=True)
                    batch = pa.record_batch(list(hashed), schema)
                    text = pa.BufferOutputStream()
                    pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=not rows))
                    self._rows_hash.update(text.getvalue())
                    writer.write_batch(pa.record_batch(list(read), schema))
                    rows += len(part)
        if not rows:
            raise FaultCode.NO_ROWS.error(f"{printable(self.name)} gives no rows. Check its conditions.")


def _hashed_and_read(cells: Sequence[Any]) -> tuple[Any, Any]:
    """A column as text, twice. Stored hashes are of decimals as Python prints them, such as `0E-10`."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds in ({str}, {float}, {bool}):
        hashed = as_strings(pa.array(cells))
    else:
        spell: Callable[[Any], str] = str if kinds == {int} and None not in cells else _cell_text
        hashed = pa.array(list(map(spell, cells)), pa.string())
    if kinds.isdisjoint({Decimal, list}):
        return hashed, hashed
    return hashed, pa.array([_cell_text(cell, decimal_text) for cell in cells], pa.string())


def _cell_text(cell: Any, spell_decimal: Callable[[Decimal], str] = str) -> str:
    if isinstance(cell, Decimal):
        return spell_decimal(cell)
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=lambda item: _cell_text(item, spell_decimal))
    if isinstance(cell, bytes | memoryview):
        return bytes(cell).decode(errors="backslashreplace")
    return "" if cell is None else str(cell)
