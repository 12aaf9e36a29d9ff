"""Follow calls and imports step by step: one chain for the mode `trace`, and all that is affected for `deep`.

A hop is one such step, from a definition to one that it uses or that uses it.
"""

from collections.abc import Iterator
from itertools import islice

from nodes.code.code_map import DefinitionUse
from nodes.common.wording import counted
from nodes.common.words import terms
from nodes.scout.neighbours import callee_hop, caller_hop, is_call
from nodes.scout.questions.question import Answer, ScoutContext
from state.code import Definition
from state.findings import Chain, ChainStep, Importer, Importers, Place, Subtypes, TemplateUses, TestsUsing, Users, Uses
from state.ranked import Observation
from state.scout import Hop

_TRACE_DEPTH = 6
_IMPACT_DEPTH = 2
_MAX_BRANCHES = 3
_MAX_PER_LEVEL = 25
_MAX_FILES_OPENED = 60

DefinitionAndUse = tuple[Definition, DefinitionUse]
"""A definition, and one use in its body."""


def trace(context: ScoutContext, starts: list[Definition]) -> Answer:
    """Follow one call chain from the first of `starts`.

    If the question names two definitions, the chain joins them. Otherwise it goes down the calls, or else up the
    callers.
    """
    start = starts[0]
    depth = context.budget.limits.get("max_depth", _TRACE_DEPTH)
    goal = starts[1] if starts[1:] and len(context.question.names) > 1 else None
    joined = (_path_between(context, start, goal, depth) or _path_between(context, goal, start, depth)) if goal else []
    goes_up = context.question.asks_uses or start.is_type
    down = joined or ([] if goes_up else _chain_down(context, start, depth))
    steps = down or _chain_up(context, start, depth) or (_chain_down(context, start, depth) if goes_up else [])
    if not steps:
        return Answer(f"no caller or callee of `{start.label}` was found")
    is_down = steps[0][0] == start or bool(joined)
    make = callee_hop if is_down else caller_hop
    hops = [make(*step, number, context.repository, context.evidence_log) for number, step in enumerate(steps, 1)]
    context.budget.depth = max(context.budget.depth, len(hops))
    in_order = steps if is_down else steps[::-1]
    symbols = [in_order[0][0], *(link.target for _, link in in_order)]
    chain = Chain(
        symbols=[symbol.label or symbol.path for symbol in symbols],
        start=start.label,
        missed_goal=goal.label if goal and not joined else "",
    )
    summary = Observation(finding=chain, evidence=list(hops[0].evidence))
    observations = [
        Observation(finding=ChainStep(number=hop.depth, hop=hop.finding), evidence=list(hop.evidence))
        for hop in hops
        if hop.finding
    ]
    if joined:
        reason = "the chain reaches its goal"
    elif len(hops) < depth:
        reason = "no further call or import was found"
    else:
        reason = f"{depth} steps followed"
    return Answer(reason, True, [summary, *observations], hops=hops)


def impact(context: ScoutContext, starts: list[Definition], depth: int | None = None) -> Answer:
    """Find what a change to these definitions affects: their callers, and theirs in turn.

    With no `depth`, it also follows their callees and finds the files that import theirs.
    """
    budget = context.budget
    answer = Answer("callers were followed" if depth else "callers, callees and dependents were followed")
    for start in starts:
        levels = depth or budget.limits.get("max_depth", _IMPACT_DEPTH)
        hops = _follow_all(context, start, levels, upward=True, reports_limit=not depth)
        if not depth:
            hops += _follow_all(context, start, levels, upward=False, reports_limit=True)
            if not any(hop.relation == "dependent" for hop in answer.hops):
                hops += _dependents(context, start.path)
        answer.hops += hops
        answer.observations += _observe_subtypes(context, start) + _observe_impact(start, hops)
    budget.depth = max([budget.depth, *(hop.depth for hop in answer.hops)])
    answer.answered = bool(answer.hops)
    return answer


def _is_test(symbol: Definition, context: ScoutContext) -> bool:
    return symbol.is_test or context.repository.index.kind_of(symbol.path) == "test"


def _callees(context: ScoutContext, symbol: Definition) -> list[DefinitionAndUse]:
    """List the uses of other definitions in a definition's body."""
    return [(symbol, link) for link in context.code.callees(symbol)]


def _callers(context: ScoutContext, symbol: Definition) -> Iterator[DefinitionAndUse]:
    """Yield each definition that uses this one, once, with the place of its use. Tests come last."""
    code, seen = context.code, {symbol}
    paths = sorted(code.files_mentioning(symbol), key=lambda path: context.repository.index.kind_of(path) != "source")
    for path in [symbol.path, *paths[:_MAX_FILES_OPENED]]:
        for link in code.uses_of(symbol, path):
            caller = code.outline(path).around(link.line) or Definition("", path, 1)
            if caller not in seen:
                seen.add(caller)
                yield caller, link
    if paths[_MAX_FILES_OPENED:]:
        context.evidence_log.record_not_covered(
            f"{counted(len(paths) - _MAX_FILES_OPENED, 'more file')} with the name `{symbol.name}`"
        )


def _chain_down(context: ScoutContext, start: Definition, depth: int) -> list[DefinitionAndUse]:
    """Follow one chain of calls from a definition.

    Where it makes several, prefer the one that the question's words name, or else one that makes further calls.
    """
    asked = set(terms(" ".join([*context.question.names, *context.question.words])))
    chain: list[DefinitionAndUse] = []
    seen = {start}

    def calls(symbol: Definition) -> list[DefinitionAndUse]:
        steps = _callees(context, symbol)
        return [(user, link) for user, link in steps if is_call(link) and link.target not in seen]

    def priority(step: DefinitionAndUse) -> tuple[int, bool, int]:
        target = step[1].target
        length = target.last_line - target.line
        return len(asked & set(terms(target.name))), target.path != step[0].path, length

    while options := sorted(calls(chain[-1][1].target if chain else start), key=priority, reverse=True)[:_MAX_BRANCHES]:
        if _is_too_deep(context, len(chain), depth):
            break
        may_look_ahead = not priority(options[0])[0] and not context.budget.limits.keys() - {"max_depth"}
        chain.append(next((step for step in options if may_look_ahead and calls(step[1].target)), options[0]))
        seen.add(chain[-1][1].target)
    return chain


def _chain_up(context: ScoutContext, start: Definition, depth: int) -> list[DefinitionAndUse]:
    """Follow one chain of callers from a definition, leaving out tests."""
    chain: list[DefinitionAndUse] = []
    current, seen = start, {start}
    while current.name:
        steps = (step for step in _callers(context, current) if step[0] not in seen and not _is_test(step[0], context))
        step = min(islice(steps, _MAX_BRANCHES), key=lambda step: (not step[1].called, not step[0].name), default=None)
        if not step or _is_too_deep(context, len(chain), depth):
            break
        chain.append(step)
        seen.add(current := step[0])
    return chain


def _path_between(context: ScoutContext, start: Definition, goal: Definition, depth: int) -> list[DefinitionAndUse]:
    """Find the shortest chain of uses from `start` to `goal`, of at most `depth` steps. Empty if there is none."""
    paths: dict[Definition, list[DefinitionAndUse]] = {start: []}
    level = [start]
    for _ in range(depth):
        reached = []
        for user, link in (step for symbol in level[: 4 * _MAX_PER_LEVEL] for step in _callees(context, symbol)):
            if link.target not in paths:
                paths[link.target] = [*paths[user], (user, link)]
                if not link.target.is_type:
                    reached.append(link.target)
            if link.target.place == goal.place:
                return paths[link.target]
        level = reached
    return []


def _is_too_deep(context: ScoutContext, hops_made: int, depth: int) -> bool:
    """Tell whether following one more call or import would pass the depth.

    If the caller set that limit, record that it cut the work
    short.
    """
    if hops_made >= depth and "max_depth" in context.budget.limits:
        context.budget.refuse("max_depth")
    return hops_made >= depth


def _follow_all(context: ScoutContext, start: Definition, depth: int, upward: bool, reports_limit: bool) -> list[Hop]:
    """Follow every caller (`upward`) or every callee of a definition, breadth first, for `depth` levels.

    With `reports_limit`, it looks one level further, to learn whether the caller's `max_depth` cut anything off.
    """
    steps_from = _callers if upward else _callees
    make_hop = caller_hop if upward else callee_hop
    looks_further = reports_limit and "max_depth" in context.budget.limits
    hops: list[Hop] = []
    level = [start]
    seen = {start}
    for hops_made in range(depth + looks_further):
        reached = []
        for symbol in level[:_MAX_PER_LEVEL]:
            for user, link in steps_from(context, symbol):
                other_end = user if upward else link.target
                if other_end in seen:
                    continue
                if _is_too_deep(context, hops_made, depth):
                    return hops
                seen.add(other_end)
                hops.append(make_hop(user, link, hops_made + 1, context.repository, context.evidence_log))
                if other_end.name and not other_end.is_type and not _is_test(other_end, context):
                    reached.append(other_end)
        if len(level) > _MAX_PER_LEVEL:
            what = "callers" if upward else "callees"
            skipped = counted(len(level) - _MAX_PER_LEVEL, "more definition")
            context.evidence_log.record_not_covered(f"the {what} of {skipped}, at step {hops_made + 1}")
        level = reached
    return hops


def _dependents(context: ScoutContext, path: str) -> list[Hop]:
    """Find the files that import this one, each with the line of its import."""
    hops = []
    candidates = context.code.importing(path)
    for user in candidates[: 4 * _MAX_FILES_OPENED]:
        if line := context.code.resolver.import_line(user, path):
            finding = Importer(path=user, line=line, imported=_imported(path))
            evidence = context.repository.cite(context.evidence_log, user, line)
            hops.append(Hop(finding=finding, evidence=evidence, relation="dependent", depth=1, path=user, line=line))
    if left := candidates[4 * _MAX_FILES_OPENED :]:
        context.evidence_log.record_not_covered(f"{counted(len(left), 'more file')} that may import `{path}`")
    return hops


def _imported(path: str) -> str:
    """Name what an import of this file brings in. Go imports a whole folder."""
    return f"{path.rpartition('/')[0] or '.'}/" if path.endswith(".go") else path


def _observe_subtypes(context: ScoutContext, start: Definition) -> list[Observation]:
    """Make the finding on the types that extend or implement this one, if there are any."""
    subtypes = list(context.code.subtypes(start)) if start.is_type else []
    places = [Place(path=link.path, line=link.line, symbol=link.target.name) for link in subtypes]
    evidence = [
        key for link in subtypes[:2] for key in context.repository.cite(context.evidence_log, link.path, link.line)
    ]
    return [Observation(finding=Subtypes(symbol=start.label, places=places), evidence=evidence)] if subtypes else []


def included_by(context: ScoutContext, template: str) -> list[Observation]:
    """Make the finding on the places that render or include a template, if there are any."""
    users = list(context.code.including(template))
    places = [Place(path=path, line=key.line) for path, key in users]
    evidence = [
        cited for path, key in users[:2] for cited in context.repository.cite(context.evidence_log, path, key.line)
    ]
    return [Observation(finding=TemplateUses(template=template, places=places), evidence=evidence)] if users else []


def _observe_impact(start: Definition, hops: list[Hop]) -> list[Observation]:
    """Summarise the calls and imports followed from a definition as findings: who uses it, what it uses, its file's
    importers and its tests.
    """
    callers = [hop for hop in hops if hop.relation == "caller" and not hop.in_test]
    callees = [hop for hop in hops if hop.relation == "callee"]
    observations = []
    for relation, related in ((Users, callers), (Uses, callees)):
        for is_direct in (True, False):
            if group := [hop for hop in related if (hop.depth == 1) == is_direct]:
                finding = relation(symbol=start.label, places=_places(group), is_direct=is_direct)
                observations.append(Observation(finding=finding, evidence=_first_evidence(group)))
    if dependents := [hop for hop in hops if hop.relation == "dependent"]:
        importers = Importers(imported=_imported(start.path), places=_places(dependents))
        observations.append(Observation(finding=importers, evidence=_first_evidence(dependents)))
    if tests := [hop for hop in hops if hop.relation == "caller" and hop.in_test]:
        tested = TestsUsing(symbol=start.label, paths=list(dict.fromkeys(hop.path for hop in tests)))
        observations.append(Observation(finding=tested, evidence=list(tests[0].evidence)))
    return observations


def _places(hops: list[Hop]) -> list[Place]:
    return [Place(path=hop.path, line=hop.line, symbol=hop.symbol) for hop in hops]


def _first_evidence(hops: list[Hop]) -> list[str]:
    """Return the quotes of the first two calls or imports followed, which is enough for one finding."""
    return [key for hop in hops[:2] for key in hop.evidence]
