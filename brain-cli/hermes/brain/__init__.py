# Part of Brain's memory provider for Hermes.
"""Recalls before each turn and captures after it, with no tool for the model to call."""

from typing import Any

from .provider import BrainMemoryProvider


def register(ctx: Any) -> None:
    ctx.register_memory_provider(BrainMemoryProvider())
