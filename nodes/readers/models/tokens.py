"""Counting tokens, and keeping a run within its budget of them."""

import asyncio
import math
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from nodes.readers.models.failures import Fault
from state.metrics import ModelUsage

SHORTEST_REPLY = 64

_PIECE = re.compile(rb"[A-Z]?[a-z]{1,3}|[ \t]{2,4}|[^ ]")


def estimate(text: str) -> int:
    """For a server that reports no count."""
    return math.ceil(len(text.encode(errors="replace")) / 4)


def at_most(text: str) -> int:
    """A count that errs on the high side: a token for three letters, and for each digit, sign or byte beyond ASCII."""
    return len(_PIECE.findall(text.encode(errors="replace")))


@dataclass
class Grant:
    """What one call may spend, and then what it did spend."""

    reply_limit: int
    tokens_in: int = 0
    tokens_out: int = 0


class TokenBudget:
    """A call holds the most that it could cost until its cost is known, so calls side by side cannot overspend."""

    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self._spent = self._held = 0
        self._untaken = ModelUsage()
        self._settled = asyncio.Event()

    @property
    def exhausted(self) -> Fault:
        return Fault(f"--max-tokens {self._limit} leaves too few tokens for another call", lasting=True)

    @asynccontextmanager
    async def grant(self, prompt: int, longest_reply: int) -> AsyncIterator[Grant]:
        while self._held and self._room(prompt, longest_reply) < longest_reply:
            self._settled.clear()
            await self._settled.wait()
        grant = Grant(self._room(prompt, longest_reply))
        if grant.reply_limit < SHORTEST_REPLY:
            raise self.exhausted
        self._held += prompt + grant.reply_limit
        try:
            yield grant
        finally:
            self._held -= prompt + grant.reply_limit
            self._spent += grant.tokens_in + grant.tokens_out
            self._untaken.calls += 1
            self._untaken.tokens_in += grant.tokens_in
            self._untaken.tokens_out += grant.tokens_out
            self._settled.set()

    def take_usage(self) -> ModelUsage:
        usage, self._untaken = self._untaken, ModelUsage()
        return usage

    def _room(self, prompt: int, longest_reply: int) -> int:
        if self._limit is None:
            return longest_reply
        return min(longest_reply, self._limit - self._spent - self._held - prompt)
