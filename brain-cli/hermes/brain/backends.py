# Part of Brain's memory provider for Hermes.
"""Backends for reaching a workspace: a remote, local or embedded daemon, or a ReMe-style URL."""

import fcntl
import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlencode, urlsplit

from .settings import Settings
from .transport import BrainError, Unreachable, describe, request


def choose(settings: Settings, room: str, token: str) -> "Service":
    if settings.mode == "embedded":
        return Embedded(settings, room, token)
    if not settings.endpoint:
        return Local(settings, room, token)
    if "/reme/" in urlsplit(settings.endpoint).path and "://" in settings.endpoint:
        return SecretPath(settings, room, "")
    return Service(settings, room, token)


def find_brainctl() -> str | None:
    """Prefers the brainctl that installed this plugin, since a gateway may have a minimal PATH."""
    try:
        noted = Path(__file__).with_name("brainctl.txt").read_text("utf-8")
        return shutil.which(noted.splitlines()[-1]) or shutil.which("brainctl")
    except (OSError, IndexError):
        return shutil.which("brainctl")


class Service:
    """A daemon at a configured endpoint, which this plugin does not start."""

    def __init__(self, settings: Settings, room: str, token: str) -> None:
        self.settings = settings
        self.room = room
        self.token = token
        self.address = settings.endpoint

    def open(self) -> None:
        timeout = self.settings.health_timeout
        if not request(self.address, "/v1/health", None, timeout, self.token).get("ok"):
            raise BrainError("the endpoint is not a healthy Brain daemon")

    def call(self, operation: str, body: Any, timeout: float) -> dict[str, Any]:
        route = f"/v1/{operation}?{urlencode({'room': self.room})}"
        return request(self.address, route, body, timeout, self.token)

    def recall(self, query: str, session: str) -> tuple[str, int]:
        limit = self.settings.recall_limit
        # Newer Hermes versions replace text over 10,000 characters with a file, and
        # rules may add a little over 4,000 to this budget.
        budget = min(max(800 * limit, 2000), 5000)
        body = {"query": query, "limit": limit, "budget": budget, "session_id": session}
        reply = self.call("memory_context", body, self.settings.recall_timeout)
        return reply["text"], reply["count"]

    def capture(self, turn: dict[str, Any]) -> None:
        self.call("capture", turn, self.settings.request_timeout)

    def report_compaction(self, session: str) -> None:
        body = {"session_id": session, "compacted": True}
        self.call("memory_conversation", body, self.settings.recall_timeout)

    def close(self, deadline: float) -> None:
        pass


class SecretPath(Service):
    """The URL that `brainctl memory serve` prints. It gives access to one workspace only."""

    def call(self, operation: str, body: Any, timeout: float) -> dict[str, Any]:
        reply = request(self.address, f"/{operation}", body, timeout)
        if reply.get("success") is not True:
            raise BrainError(str(reply.get("answer")))
        return reply

    def open(self) -> None:
        self.call("health_check", {}, self.settings.health_timeout)

    def recall(self, query: str, session: str) -> tuple[str, int]:
        body = {"query": query, "limit": self.settings.recall_limit}
        reply = self.call("search", body, self.settings.recall_timeout)
        return reply["answer"], reply["metadata"]["counts"]["returned"]

    def capture(self, turn: dict[str, Any]) -> None:
        messages = [each | {"created_at": each["at"]} for each in turn["messages"]]
        body = turn | {"messages": messages}
        self.call("auto_memory", body, self.settings.request_timeout)

    def report_compaction(self, session: str) -> None:
        """This API keeps no record of what a conversation was given."""


class Local(Service):
    """This machine's shared daemon, which is started if it is not running."""

    def environment(self) -> dict[str, str]:
        return {key: value for key, value in os.environ.items() if key != "BRAIN_URL"}

    def open(self) -> None:
        program = find_brainctl()
        if program is None:
            raise BrainError("`brainctl` is not on PATH; install Brain")
        try:
            started = subprocess.run(
                [program, "daemon", "start", "--json"],
                env=self.environment(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self.settings.request_timeout,
                check=False,
            )
            status = json.loads(started.stdout)
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            raise BrainError(f"cannot start the daemon: {error}") from error
        if "error" in status:
            raise BrainError(describe(status["error"]))
        self.address = status["socket"]
        super().open()


class Embedded(Local):
    """A private daemon that keeps its data in the workspace's folder.

    Each conversation holds a shared file lock, and the daemon stops once nobody holds it. So
    the daemon exits with the last conversation, even if Hermes crashes.
    """

    def __init__(self, settings: Settings, room: str, token: str) -> None:
        super().__init__(settings, room, token)
        self._home = Path(settings.workspace_dir) / ".brain"
        self._lock_path = self._home / "users.lock"
        self._lock: IO[bytes] | None = None

    def environment(self) -> dict[str, str]:
        shared = ("BRAIN_SOCKET", "BRAIN_DB_PATH")
        own = {
            "BRAIN_HOME": str(self._home),
            "BRAIN_WHILE_LOCKED": str(self._lock_path),
        }
        inherited = super().environment().items()
        return {key: value for key, value in inherited if key not in shared} | own

    def open(self) -> None:
        if self._lock is None:
            self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = self._lock_path.open("ab")
            fcntl.flock(self._lock, fcntl.LOCK_SH)
        super().open()
        folder = {"folder": self.settings.workspace_dir}
        self.call("memory_folder", folder, self.settings.request_timeout)

    def close(self, deadline: float) -> None:
        lock = self._lock
        self._lock = None
        if lock is None:
            return
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if self.address:
                    self.call("shutdown", {}, self.settings.health_timeout)
                    self._wait_for_exit(deadline)
            except (BlockingIOError, Unreachable):
                # Another conversation still uses the daemon, or it has already stopped.
                pass

    def _wait_for_exit(self, deadline: float) -> None:
        """Waits for the daemon's instance lock, which it holds until its files are written."""
        with (self._home / "brain.db.lock").open("ab") as instance:
            while time.monotonic() < deadline:
                try:
                    return fcntl.flock(instance, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    time.sleep(0.02)
