"""A Typesetter on the second core. Loading WeasyPrint holds Python's lock, so a thread would gain nothing."""

import multiprocessing
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, ClassVar

from cmreport.errors import RunError
from cmreport.typesetting.typesetter import Typesetter


class SecondProcess:
    """Takes the calls of a Typesetter."""

    running: ClassVar["SecondProcess | None"] = None

    def __init__(self) -> None:
        self._pipe, other_end = multiprocessing.Pipe()
        fork = multiprocessing.get_context("fork")
        self._process = fork.Process(target=_serve, args=(other_end, self._pipe), daemon=True)
        self._process.start()
        other_end.close()

    @classmethod
    def start(cls) -> None:
        """For a process of our own, before it has threads. Only on Linux is a fork safe."""
        with suppress(OSError):  # The first process then does the work.
            cls.running = cls() if sys.platform == "linux" else None

    @classmethod
    def stop(cls) -> None:
        if cls.running:
            cls.running._process.kill()
            cls.running = None

    def lay_out(self, *arguments: Any) -> Any:
        return self._call("lay_out", arguments)

    def write(self, *arguments: Any) -> Any:
        return self._call("write", arguments)

    def _call(self, method: str, arguments: tuple[Any, ...]) -> Any:
        try:
            self._pipe.send((method, arguments))
            outcome = self._pipe.recv()
        except (EOFError, OSError):
            raise RunError(
                "the process that sets the PDF's pages has died. Is there enough memory?"
            ) from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def _serve(pipe: Connection, parents_end: Connection) -> None:
    parents_end.close()  # So that this process ends if its parent is killed.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    typesetter = None
    with suppress(RunError):  # Each call raises it again.
        typesetter = Typesetter()
        typesetter.lay_out("<p>Fonts are found on first use.", False)
        typesetter.write({}, "2000-01-01", False)
    with suppress(EOFError, OSError):
        while True:
            method, arguments = pipe.recv()
            try:
                outcome = getattr(typesetter or Typesetter(), method)(*arguments)
            except Exception as error:
                outcome = error
            pipe.send(outcome)
