# Part of Brain's memory provider for Hermes.
"""Implements Hermes's `MemoryProvider` interface."""

import logging
import os
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agent import memory_provider  # type: ignore[import-not-found]
from hermes_constants import get_hermes_home  # type: ignore[import-not-found]

from . import backends, settings
from .config_schema import CONFIG_SCHEMA
from .memory import Memory
from .outbox import Outbox
from .settings import SettingsError
from .transport import BrainError

logger = logging.getLogger(__name__)


class BrainMemoryProvider(memory_provider.MemoryProvider):  # type: ignore[misc]
    def __init__(self) -> None:
        self._memory: Memory | None = None
        self._session = ""
        self._recalled = 0

    @property
    def name(self) -> str:
        return "brain"

    def is_available(self) -> bool:
        """True even while the daemon is down, since turns are then queued."""
        reason = self.unavailable_reason()
        if reason:
            logger.warning("Brain memory is off: %s", reason)
        return not reason

    def unavailable_reason(self) -> str:
        try:
            settings.load(get_hermes_home())
        except SettingsError as error:
            return str(error)
        return ""

    def initialize(self, session_id: str, **kwargs: Any) -> None:
        self.shutdown()
        home = Path(kwargs.get("hermes_home") or get_hermes_home())
        self._session = session_id
        # Do not capture inside a Brain run. It records its own outcome, and its prompts
        # are not written by the user.
        writes = (kwargs.get("agent_context") or "primary") == "primary" and (
            not os.environ.get("BRAIN_RUN")
        )
        try:
            self._memory = Memory(_backend(home), Outbox(home) if writes else None)
        except SettingsError as error:
            logger.warning("Brain memory is off: %s", error)

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return []

    def prefetch(self, query: str, *, session_id: str = "", **_: Any) -> str:
        text = ""
        self._recalled = 0
        if self._memory is not None:
            session = self._session_name(session_id)
            text, self._recalled = self._memory.recall(query or "", session)
        return text

    def recall_status(self) -> Any:
        """Feeds the recall indicator, which Hermes shows in versions after 0.19."""
        status = getattr(memory_provider, "RecallStatus", None)
        if status is None or not self._recalled:
            return None
        return status(provider_label="Brain", count=self._recalled)

    def sync_turn(
        self,
        user_content: str,
        assistant_content: str,
        *,
        session_id: str = "",
        **_: Any,
    ) -> None:
        if self._memory is not None and (user_content or assistant_content):
            session = self._session_name(session_id)
            self._memory.capture(session, user_content or "", assistant_content or "")

    def on_session_switch(
        self, new_session_id: str, *, reason: str = "", rewound: bool = False, **_: Any
    ) -> None:
        """Hermes also calls this, often with the same id, when it drops part of the context."""
        self._session = new_session_id or self._session
        if self._memory is not None and (reason == "compression" or rewound):
            self._memory.note_compaction(self._session_name(""))

    def shutdown(self) -> None:
        memory = self._memory
        self._memory = None
        if memory is not None:
            memory.close()

    def backup_paths(self) -> list[str]:
        """Only an embedded workspace is listed. Use `brainctl backup` for a shared daemon."""
        try:
            chosen = settings.load(get_hermes_home())
        except SettingsError:
            return []
        return [chosen.workspace_dir] if chosen.mode == "embedded" else []

    def get_config_schema(self) -> list[dict[str, Any]]:
        return [_wizard_field(field) for field in CONFIG_SCHEMA.fields]

    def save_config(self, values: dict[str, Any], hermes_home: str) -> None:
        settings.save(Path(hermes_home), values)

    def get_status_config(self, _: Any) -> dict[str, Any]:
        """What `hermes memory status` prints."""
        home = get_hermes_home()
        try:
            backend = _backend(home)
        except SettingsError as error:
            return {"problem": str(error)}
        status = {
            key: value for key, value in asdict(backend.settings).items() if value
        }
        status["queued_turns"] = len(Outbox(home).waiting())
        try:
            backend.open()
            status["daemon"] = "healthy"
            if not isinstance(backend, backends.SecretPath):
                found = backend.call(
                    "memory_status", {}, backend.settings.request_timeout
                )
                status |= {key: found[key] for key in ("folder", "memories")}
                status["workspace"] = found["room"]
        except (BrainError, OSError) as error:
            status["daemon"] = str(error)
        backend.close(time.monotonic() + backend.settings.shutdown_timeout)
        if isinstance(backend, backends.SecretPath):
            status["endpoint"] = status["endpoint"].rpartition("/")[0] + "/…"
        return status

    def _session_name(self, given: str) -> str:
        return f"hermes-{given or self._session}"


def _backend(home: Path) -> backends.Service:
    chosen = settings.load(home)
    token = os.environ.get("BRAIN_TOKEN", "").strip()
    return backends.choose(chosen, settings.room(chosen, home), token)


def _wizard_field(field: Any) -> dict[str, Any]:
    asked = {"key": field.key, "description": field.description}
    if field.default:
        asked["default"] = field.default
    if field.options:
        asked["choices"] = [option.value for option in field.options]
    if field.is_secret:
        asked |= {"secret": True, "env_var": field.env_key}
    if field.group in ("Service", "Embedded"):
        asked["when"] = {"mode": field.group.lower()}
    return asked
