# Part of Brain's memory provider for Hermes.
"""One conversation's use of a workspace. Nothing here raises: a failure is a warning."""

import contextvars
import logging
import math
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from .backends import Service
from .outbox import MAX_CHARACTERS, Outbox
from .transport import BrainError, Unreachable

logger = logging.getLogger(__name__)

T = TypeVar("T")


def in_background(work: Callable[[], object]) -> threading.Thread:
    # Hermes keeps the active profile in context variables.
    context = contextvars.copy_context()
    thread = threading.Thread(
        target=context.run, args=(work,), name="brain-memory", daemon=True
    )
    thread.start()
    return thread


class CoolDown:
    def __init__(self, subject: str, seconds: float) -> None:
        self._subject, self._seconds, self._until = subject, seconds, -math.inf

    def remaining(self) -> float:
        return max(0.0, self._until - time.monotonic())

    def begin(self, cause: object) -> None:
        self._until = time.monotonic() + self._seconds
        logger.warning(
            "Brain memory: %s failed, and is tried again in %g s: %s",
            self._subject,
            self._seconds,
            cause,
        )


class Offline(BrainError):
    """The health check has failed lately, and has said why."""


class Memory:
    def __init__(self, backend: Service, outbox: Outbox | None) -> None:
        """With no outbox, it only reads."""
        self._backend, self._outbox = backend, outbox
        self._settings = backend.settings
        self._health, self._recall, self._write = (
            CoolDown(subject, self._settings.health_retry_seconds)
            for subject in ("the health check", "recall", "a write")
        )
        # Held only to find the daemon, never during a recall or a write.
        self._opening = threading.Lock()
        self._is_open = self._is_closing = self._is_closed = False
        self._wake = threading.Event()
        self._writer = in_background(self._keep_writing) if outbox else None

    def recall(self, query: str, session: str) -> tuple[str, int]:
        """The text and how many memories it holds, within `recall_timeout`."""
        if self._recall.remaining() or not query.strip():
            return "", 0
        outcome: list[tuple[str, int] | Exception] = []

        def look() -> None:
            text = query[:MAX_CHARACTERS]
            try:
                outcome.append(self._reach(lambda: self._backend.recall(text, session)))
            except Exception as error:  # noqa: BLE001
                outcome.append(error)

        in_background(look).join(self._settings.recall_timeout)
        found = outcome[0] if outcome else TimeoutError("no answer in time")
        if isinstance(found, tuple):
            return found
        if not isinstance(found, Offline):
            self._recall.begin(found)
        return "", 0

    def capture(self, session: str, user: str, assistant: str) -> None:
        """Returns once the turn is on disk."""
        if self._outbox is None:
            return
        try:
            self._outbox.add(session, user, assistant)
        except OSError as error:
            logger.warning("Brain memory: cannot queue a turn: %s", error)
        self._wake.set()

    def close(self) -> None:
        deadline = time.monotonic() + self._settings.shutdown_timeout
        self._is_closing = True
        self._wake.set()
        if self._writer is not None:
            self._writer.join(self._settings.shutdown_timeout)
        self._is_closed = True
        try:
            self._backend.close(deadline)
        except (BrainError, OSError) as error:
            logger.warning("Brain memory: cannot stop the daemon: %s", error)

    def _reach(self, call: Callable[[], T]) -> T:
        """Calls the daemon, and looks for it afresh if it has gone."""
        if self._is_open:
            try:
                return call()
            except Unreachable:
                self._is_open = False
        self._open()
        return call()

    def _open(self) -> None:
        with self._opening:
            if self._is_open:
                return
            if self._is_closed or (self._health.remaining() and not self._is_closing):
                raise Offline
            try:
                self._backend.open()
            except Exception as error:
                self._health.begin(error)
                raise Offline from error
            self._is_open = True

    def _keep_writing(self) -> None:
        """Starts with what earlier conversations left, and ends with one last try."""
        while True:
            self._wake.clear()
            is_last = self._is_closing
            if is_last or not self._write.remaining():
                self._deliver()
            if is_last:
                return
            is_behind = self._outbox is not None and self._outbox.waiting()
            pause = max(self._write.remaining(), self._health.remaining())
            self._wake.wait(pause if is_behind else None)

    def _deliver(self) -> None:
        try:
            if not self._is_closing:
                self._open()
            if self._outbox is not None:
                self._outbox.deliver(
                    lambda turn: self._reach(lambda: self._backend.capture(turn))
                )
        except Offline:
            pass
        except Exception as error:  # noqa: BLE001
            self._write.begin(error)
