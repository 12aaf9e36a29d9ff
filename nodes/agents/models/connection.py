"""One run's line to a model: each call within the run's time and tokens, and every failure in our own terms."""

import asyncio
import json
import logging
import math
import os
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from configs.errors import InputError
from nodes.agents.models.providers import Choice, Relay
from nodes.common.http import Http, HttpFailure, Unreachable
from state.metrics import ModelUsage
from state.research import Sent

# The ways in which a call to a model fails.


class ModelFailure(Exception):
    """The message names the cause, and holds no key."""


class Fault(ModelFailure):
    """The server failed or a budget ran out, so trying again later may mend it."""

    def __init__(self, cause: str, *, lasting: bool = False) -> None:
        super().__init__(cause)
        self.lasting = lasting
        """It holds for the rest of the run, and not for one step alone."""


class Unusable(ModelFailure):
    """The model answered, but with nothing that can be used."""


class Rejected(ModelFailure):
    """The server does not take the request as it was put."""


# Counting tokens, and keeping a run within its budget of them.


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


DEFAULT_TIMEOUT = 120
_TRIES_IN_A_CALL = 2.5
_FAULTS_IN_A_ROW = 2
_SHARE_FOR_THE_RULES = 0.2
_MOST_FOR_THE_RULES = 30
# What servers add to a prompt: the chat template, and their own instructions on tools and on the reply's shape.
_OVERHEAD = {"messages": 50, "tools": 600, "response_format": 250}

logger = logging.getLogger("blueprint")


class Connection:
    """Building one imports the provider's library, which takes seconds."""

    def __init__(
        self,
        choice: Choice,
        what: str,
        on_sent: Callable[[Sent], None] | None = None,
        max_tokens: int | None = None,
        deadline: float | None = None,
    ) -> None:
        """`what` names the kind of data in the prompts. `deadline` is the run's, on the monotonic clock."""
        self.choice, self.budget = choice, TokenBudget(max_tokens)
        self._timeout = _timeout()
        self._relay = Relay(Http(timeout=self._timeout, on_sent=on_sent), what, choice.key, choice.is_compatible_server)
        self._chat = choice.provider.build(choice, self._relay)
        self.hide = self._relay.hide
        self._deadline = math.inf if deadline is None else deadline
        self._reserve = min(_MOST_FOR_THE_RULES, _SHARE_FOR_THE_RULES * max(0, self._deadline - time.monotonic()))
        self._given_up: Fault | None = None
        self._faults = 0

    async def call(self, system: str, prompt: str, until: float = math.inf, **arguments: Any) -> AIMessage:
        """`arguments` are `tools` or `response_format`, in OpenAI's form. The call ends by the time `until`."""
        if self._given_up:
            raise self._given_up
        started = time.monotonic()
        left = self._deadline - started
        for_the_run = min(left / 2, left - self._reserve)
        patience = min(self._timeout * _TRIES_IN_A_CALL, for_the_run, until - started)
        try:
            if patience <= 0:
                raise TimeoutError
            async with asyncio.timeout(patience):
                message = await self._paid(self.hide(system), self.hide(prompt), arguments)
        except TimeoutError:
            raise self._out_of_time(patience, patience == for_the_run) from None
        self._faults = 0
        return message

    async def close(self) -> None:
        await self._relay.http.close()

    async def _paid(self, system: str, prompt: str, arguments: dict[str, Any]) -> AIMessage:
        whole = system + prompt + (json.dumps(arguments) if arguments else "")
        most = at_most(whole) + sum(_OVERHEAD[name] for name in ("messages", *arguments))
        longest = self.choice.longest_reply
        async with self.budget.grant(most, longest) as grant:
            grant.tokens_in = estimate(whole)  # It stands if the call is broken off.
            message = await self._sent(system, prompt, arguments, grant)
            counted = message.usage_metadata if message else None
            said = message.text + json.dumps([call["args"] for call in message.tool_calls] or "") if message else ""
            grant.tokens_in = max(counted["input_tokens"] if counted else 0, 0) or grant.tokens_in
            guess = min(estimate(said), grant.reply_limit) if message else grant.reply_limit
            grant.tokens_out = max(counted["output_tokens"] if counted else 0, 0) or guess
        logger.debug("%s read %d tokens and wrote %d", self.choice, grant.tokens_in, grant.tokens_out)
        if message and message.response_metadata.get("stop_reason") == "refusal":
            raise Unusable("it declined to answer")
        if message and grant.tokens_out < grant.reply_limit:
            return message
        raise self.budget.exhausted if grant.reply_limit < longest else Unusable(f"it ran on past {longest} tokens")

    async def _sent(self, system: str, prompt: str, arguments: dict[str, Any], grant: Grant) -> AIMessage | None:
        """None for a reply that was cut off at its limit."""
        options = self.choice.provider.limit(grant.reply_limit) | arguments
        try:
            chat = self._chat.bind_tools(options.pop("tools")) if "tools" in options else self._chat
            return await chat.ainvoke([SystemMessage(system), HumanMessage(prompt)], **options)
        except Exception as error:  # Each library raises types of its own, and any at all on a reply of another shape.
            if type(error).__name__ == "LengthFinishReasonError":
                return None
            raise self._failure(error, grant) from None

    def _failure(self, error: BaseException, grant: Grant) -> ModelFailure:
        provider, cause = self.choice.provider, _http_failure_in(error)
        if cause is None:
            logger.debug("%s raised %s: %s", self.choice, type(error).__name__, self.hide(str(error))[:300])
            if any(word in type(error).__name__ for word in ("Refusal", "ContentFilter", "OutputParser")):
                return Unusable("it declined to answer, or wrote a tool call that cannot be read")
            return self.fault(f"its server's reply is not in the form of {provider.name}'s API")
        said = self.hide(str(cause))
        if cause.status is None:
            is_down = isinstance(cause, Unreachable)
            return self.fault(f"{said}; {provider.if_unreachable}" if is_down else said, lasting=True)
        grant.tokens_in = 0
        if cause.status in (401, 403):
            return self.fault(f"{said}; set {provider.key_variable} to a key that may use this model", lasting=True)
        if cause.status == 404:
            remedy = provider.if_unknown.format(model=self.choice.name, url_variable=provider.url_variable)
            return self.fault(f"{said}; {remedy}", lasting=True)
        return Rejected(said) if cause.status in (400, 413, 422) else self.fault(said)

    def _out_of_time(self, waited: float, by_time_limit: bool) -> Fault:
        if by_time_limit:
            return self.fault("it did not answer in the time that --time-limit leaves it", lasting=True)
        if waited >= self._timeout:
            return self.fault(f"it did not answer in {waited:.0f} s; BLUEPRINT_MODEL_TIMEOUT allows more", lasting=True)
        return Fault("it did not finish within its share of the topic's time")

    def fault(self, cause: str, lasting: bool = False) -> Fault:
        """Count a failed call. After a lasting fault, or two of any kind in a row, the model is given up."""
        self._faults += 1
        if not self._given_up and (lasting or self._faults >= _FAULTS_IN_A_ROW):
            self._given_up = Fault(cause, lasting=True)
        return self._given_up or Fault(cause)


def _http_failure_in(error: BaseException | None) -> HttpFailure | None:
    while error and not isinstance(error, HttpFailure):
        error = error.__cause__
    return error if isinstance(error, HttpFailure) else None


def _timeout() -> float:
    given = os.environ.get("BLUEPRINT_MODEL_TIMEOUT", "").strip()
    try:
        seconds = float(given or DEFAULT_TIMEOUT)
    except ValueError:
        seconds = 0
    if not 0 < seconds < math.inf:
        raise InputError(f"BLUEPRINT_MODEL_TIMEOUT should be a number of seconds above 0, such as {DEFAULT_TIMEOUT}")
    return seconds
