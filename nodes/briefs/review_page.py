"""A review of a change in words: for a person, for an agent, and as annotations in CI."""

from pydantic import BaseModel, Field

from nodes.briefs.page_repository import how_to_run
from nodes.briefs.text import code, inline
from nodes.common.wording import counted, one_line, printable
from nodes.diff_review.findings import Cause, DiffFinding
from state.diff_review import ChangeReview, Missing

_GUESSES_SHOWN = 3


class ReviewDigest(BaseModel):
    page: str
    missing: list[Missing] = Field(description="Likeliest first. One that is not `sure` is only worth a look.")


def describe_finding(lack: DiffFinding, generator: str | None = None) -> str:
    name, other = code(lack.name), code(lack.other)
    origin = code(":".join(map(str, filter(None, lack.origin or ()))))
    rule = f"“{one_line(lack.other, 200).rstrip('.')}” ({origin})"
    siblings = f"{other} and {lack.times - 1} more of its siblings" if lack.times > 1 else f"its sibling {other}"
    said = {
        Cause.SIBLINGS: f"Lacks the new {name} ({origin}), though it has {siblings}",
        Cause.UNDEFINED: f"Does not define {name}, which {origin} now uses",
        Cause.REMOVED: f"Still uses {name}, which the change "
        + ("moved or deleted" if "/" in lack.name or "." in lack.name else f"took out of {origin}"),
        Cause.SIGNATURE: f"Uses {name}, whose declaration changed ({origin})",
        Cause.MIGRATION: f"No migration adds the new field {name} ({origin}); the latest is {other}",
        Cause.HABIT: f"Changed in {lack.times} of the last {counted(lack.total, 'commit')} to {origin}",
        Cause.DEMANDED: f"Has no entry, and a rule says {rule}",
        Cause.FORBIDDEN: f"Adds {name} against the rule {rule}",
        Cause.BRIEF: f"The brief was sure of it ({lack.other}), and it is untouched",
    }[lack.cause]
    return f"{said}." + (f" {code(generator)} makes it." if generator else "")


def render_review(review: ChangeReview) -> str:
    if not review.changed:
        return "\n\n".join(["There is no change to review.", *map(inline, review.warnings)]) + "\n"
    sure, guesses = ([each for each in review.missing if each.sure == is_sure] for is_sure in (True, False))
    verdict = f"{counted(len(sure), 'thing')} missing" if sure else "nothing that is surely missing"
    if not review.reviewed:
        verdict = "not reviewed"
    prepared: set[str] = set()
    blocks = [
        f"# Review of {counted(len(review.changed), 'changed file')}: {verdict}",
        _section("Missing", list(map(_line, sure))),
        _section("Worth a look", list(map(_line, guesses[:_GUESSES_SHOWN]))),
        _section("Verify with", [how_to_run(command, prepared) for command in review.commands]),
        *map(inline, review.warnings),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def render_annotations(review: ChangeReview) -> str:
    """GitHub's workflow commands. An alarm is a warning on its line, and the best guesses are notices."""
    shown = review.missing[: sum(each.sure for each in review.missing) + _GUESSES_SHOWN]
    lines = (
        [] if review.reviewed else ["::warning title=Blueprint::The change has too many files, and was not reviewed.\n"]
    )
    for each in shown:
        # GitHub shows an annotation beside the diff only on a changed file, so it stands where the cause is.
        causes = (review.evidence[name] for name in each.evidence)
        cause = next((item for item in causes if item.path in review.changed and item.lines), None)
        path, line = (cause.path or "", cause.lines[0]) if cause and cause.lines else (each.path, each.line)
        file = _escaped(path).replace(":", "%3A").replace(",", "%2C")
        message = _escaped(one_line(f"{each.path}:{each.line}: {each.why}"))
        lines.append(f"::{'warning' if each.sure else 'notice'} file={file},line={line},title=Blueprint::{message}\n")
    return "".join(lines)


def review_digest_of(review: ChangeReview) -> ReviewDigest:
    shown = review.missing[: sum(each.sure for each in review.missing) + _GUESSES_SHOWN]
    return ReviewDigest(
        page=render_review(review), missing=[each.model_copy(update={"evidence": []}) for each in shown]
    )


def _line(missing: Missing) -> str:
    return f"{code(f'{missing.path}:{missing.line}' if missing.line > 1 else missing.path)}: {missing.why}"


def _section(title: str, lines: list[str]) -> str:
    return "\n".join([f"## {title}", *(f"- {inline(line)}" for line in lines)]) if lines else ""


def _escaped(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
