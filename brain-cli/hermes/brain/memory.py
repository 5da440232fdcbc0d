# Part of Brain's memory provider for Hermes.
"""Recall and capture for one conversation. Failures are logged as warnings and never raised."""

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
        self._subject = subject
        self._seconds = seconds
        self._until = -math.inf

    def remaining(self) -> float:
        return max(0.0, self._until - time.monotonic())

    def begin(self, cause: object) -> None:
        self._until = time.monotonic() + self._seconds
        logger.warning(
            "Brain memory: %s failed; retrying in %g s: %s",
            self._subject,
            self._seconds,
            cause,
        )


class Offline(BrainError):
    """A recent health check failed. Its cause has already been logged."""


class Memory:
    def __init__(self, backend: Service, outbox: Outbox | None) -> None:
        """Without an outbox, the memory is read-only."""
        self._backend = backend
        self._outbox = outbox
        self._settings = backend.settings
        retry_seconds = self._settings.health_retry_seconds
        self._health = CoolDown("the health check", retry_seconds)
        self._recall = CoolDown("recall", retry_seconds)
        self._write = CoolDown("a write", retry_seconds)
        # Held only while connecting, so a slow write cannot block a recall.
        self._opening = threading.Lock()
        self._is_open = self._is_closing = self._is_closed = False
        # The conversations whose compaction the daemon has not yet heard of.
        self._compacted: list[str] = []
        self._reporting = threading.Lock()
        self._wake = threading.Event()
        self._writer = in_background(self._write_loop) if outbox else None

    def recall(self, query: str, session: str) -> tuple[str, int]:
        """Returns the recalled text and the number of memories, within `recall_timeout`."""
        if self._recall.remaining() or not query.strip():
            return "", 0
        outcome: list[tuple[str, int] | Exception] = []

        def fetch() -> None:
            text = query[:MAX_CHARACTERS]
            try:
                self._report_compactions()
                outcome.append(
                    self._call_daemon(lambda: self._backend.recall(text, session))
                )
            except Exception as error:  # noqa: BLE001
                outcome.append(error)

        in_background(fetch).join(self._settings.recall_timeout)
        found = outcome[0] if outcome else TimeoutError("recall timed out")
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

    def note_compaction(self, session: str) -> None:
        """The daemon is told in the background, and at the latest before the next recall."""
        self._compacted.append(session)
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

    def _report_compactions(self) -> None:
        with self._reporting:
            while self._compacted:
                try:
                    self._call_daemon(
                        lambda: self._backend.report_compaction(self._compacted[0])
                    )
                except (Offline, Unreachable):
                    raise
                except BrainError as error:
                    # An older daemon refuses the call, which must not stop every recall.
                    logger.warning(
                        "Brain memory: cannot report a compaction: %s", error
                    )
                del self._compacted[0]

    def _call_daemon(self, call: Callable[[], T]) -> T:
        """Calls the daemon, reconnecting once if it is unreachable."""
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

    def _write_loop(self) -> None:
        """Delivers queued turns, including earlier conversations', with a last try on close."""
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
                    lambda turn: self._call_daemon(lambda: self._backend.capture(turn))
                )
            self._report_compactions()
        except Offline:
            pass
        except Exception as error:  # noqa: BLE001
            self._write.begin(error)
