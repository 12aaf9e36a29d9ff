"""What a piece of work gathers beside its result."""

from dataclasses import dataclass, field

from nodes.common.evidence.quoting import clip, quote_lines
from nodes.common.masking import mask
from state.evidence import Evidence


@dataclass
class Ledger:
    """Evidence by key, warnings, and what was not covered. Each `cite` gives a list, ready for an `evidence` field."""

    evidence: dict[str, Evidence] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    not_covered: list[str] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)

    def add(self, item: Evidence) -> str:
        self.evidence.setdefault(item.key, item)
        return item.key

    def cite(self, path: str, text: str, first: int, last: int | None = None) -> list[str]:
        """Quote lines of the repository's file `path`, whose masked text is `text`. Blank lines give nothing."""
        quoted = quote_lines(text, first, last or first)
        return [self.add(Evidence(kind="file", path=path, quote=quoted[0], lines=quoted[1]))] if quoted else []

    def cite_commit(self, commit: str, quote: str) -> list[str]:
        quote = clip(quote.strip())
        return [self.add(Evidence(kind="commit", commit=commit, quote=quote))] if quote else []

    def warn(self, problem: object) -> None:
        if (text := mask(str(problem))) not in self.warnings:
            self.warnings.append(text)

    def fall_short(self, cause: object) -> None:
        """Something failed or ran out: the brief is partial, and `resume` does this work again."""
        if (text := mask(str(cause))) not in self.shortfalls:
            self.shortfalls.append(text)

    def leave_out(self, what: str) -> None:
        if what not in self.not_covered:
            self.not_covered.append(what)
