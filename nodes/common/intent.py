"""What a request is for: a feature, a fix, a tidy-up, or only a look."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from nodes.common.phrasing import Phrasing
from nodes.common.request_parser import REQUEST_WORDS
from state.request import Request

_LOOKING = re.compile(
    r"(?:where|why|who|find|locate|list all|(?:which|what|how)(?! .*\b(?:should|shall|to)\b))\b", re.I
)
_ORDER_TO_MEND = re.compile(
    r"(?:^|[.!?;:,]\s+|\b(?:please|and|to|me|you)\s+)(fix(?:es)?|debug|repair|diagnose|troubleshoot)\b"
    r"(?! (?:page|mode|flag|log|logs|logging|output|panel|toolbar|level|endpoint)\b)",
    re.I | re.M,
)
_FAULT = re.compile(
    r"(?<![\w.])(bug(?! reports?| tracker)|bugfix|crash(?:es|ed|ing)|regression|(?:is|are) broken|stopped working"
    r"|(?:does not|doesn't) work|(?-i:[A-Z]\w+(?:Error|Exception)) when)(?![\w/-]{0,80}\.\w|\w)",
    re.I,
)
_TRACE = re.compile(r"^(?:Traceback \(most recent call last\)|[ \t]+at \S.{0,300}:\d+|goroutine \d+ \[)", re.M)


class Purpose(Enum):
    FEATURE = auto()
    BUG = auto()
    """It says outright that something is to be fixed."""

    COMPLAINT = auto()
    """It describes a fault."""

    ADJUSTMENT = auto()
    """Something that exists is to behave otherwise."""

    TIDYING = auto()


@dataclass(frozen=True)
class Intent:
    purpose: Purpose
    only_looks: bool
    """It asks about the code as it is, and for no change."""

    sign: str | None = None
    """For a bug, the words that say so. There are none if a stack trace does."""

    @property
    def is_repair(self) -> bool:
        return self.purpose in (Purpose.BUG, Purpose.COMPLAINT)


def intent_of(request: Request) -> Intent:
    return _intent(request.title[:300], request.prose, bool(_TRACE.search(request.searched)))


@lru_cache(maxsize=16)
def _intent(title: str, prose: str, has_trace: bool) -> Intent:
    said, signs, looks = Phrasing(title), REQUEST_WORDS["intent"], not title or bool(_LOOKING.match(title))
    if said.has_any(signs["tidying"]):
        return Intent(Purpose.TIDYING, looks)
    if said.has_any(signs["orders"]):
        return Intent(Purpose.FEATURE, looks)
    if (sign := _ORDER_TO_MEND.search(prose) or _FAULT.search(prose)) or has_trace:
        return Intent(Purpose.BUG, looks, sign[1].lower() if sign else None)
    if said.has_any(signs["wishes"]):
        return Intent(Purpose.FEATURE, looks)
    if said.has_any(signs["complaints"]) and not said.has_any(signs["despite"]):
        return Intent(Purpose.COMPLAINT, looks)
    return Intent(Purpose.ADJUSTMENT if said.has_any(signs["adjustments"]) else Purpose.FEATURE, looks)
