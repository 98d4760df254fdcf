"""Briefs that hold only the failures that belong to one text, and the rivals in them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

from evalkit.core.blame import Blame, find_blame
from evalkit.core.case import Case, Turn
from evalkit.core.route import Route, Team
from evalkit.core.text_ids import TextId
from evalkit.core.verdict import Attempt
from evalkit.loop import coach_prompt, evidence
from evalkit.loop.guidance import Guidance
from evalkit.loop.text_choice import TextChoice
from evalkit.parts.prompts import CoachBrief

MOST_CONFUSIONS = 8
"""Wrong hand-offs in one brief. The messages that belong to the agent teach more."""
LONGEST_RIVAL = 300


def write(
    name: str,
    texts: Mapping[str, str],
    attempts: Sequence[Attempt],
    limit: int,
    *,
    guidance: Guidance,
    unattempted: Sequence[Case],
    tried: Sequence[dict[str, str]],
    choice: TextChoice,
) -> CoachBrief:
    """As `coach_prompt.write`. It has no task if there is nothing to teach the text."""
    target, team = TextId.parse(name), choice.team
    failures = [each for each in attempts if each.status == "failed"]
    own = [each for each in failures if choice.belongs(each, name)]
    nothing = CoachBrief(agent=target.agent, instruction=texts[name], attempts=[])
    if not (own or (choice.auto and name in choice.choose(failures))):
        return nothing
    blames = [find_blame(each, team) for each in own]
    passed = [e for e in attempts if e.status == "passed" and _acted(target.agent, e)]
    cases = [*(each.case for each in attempts), *unattempted]
    known = {**guidance.texts, **texts}
    if target.kind == "description":
        brief = _write_description(target, known, own, blames, limit)
        turns = [turn for case in cases for turn in _list_due_turns(target.agent, case, team)]
        turns += [t for e in passed for t in e.case.turns[:1] if not _list_needed(e.case, team)]
        _add_messages(brief, turns, int(limit * coach_prompt.ANSWERS_SHARE))
        brief.tried, brief.keep = list(tried), list(guidance.keep.get(name, ()))
        brief.advice = guidance.advice
        brief.task = coach_prompt.write_task(coach_prompt.HAND_OFF, brief)
        return brief if own or brief.answers or brief.messages else nothing
    shown = [_hide_others_answers(target.agent, each, team) for each in (*own, *passed)]
    everywhere = all(_acted(target.agent, each) for each in attempts)
    ids = {each.case.id for each in shown}
    others = [
        case
        for case in cases
        if case.id not in ids
        and (target.agent in needed if (needed := _list_needed(case, team)) else everywhere)
    ]
    rivals = _describe_rivals(target, known, blames)
    return coach_prompt.write(
        name, texts, shown, limit, guidance=guidance, unattempted=others, tried=tried, rivals=rivals
    )


def _write_description(
    target: TextId,
    texts: Mapping[str, str],
    failures: Sequence[Attempt],
    blames: Sequence[Blame],
    limit: int,
) -> CoachBrief:
    """A wrong hand-off is shown without all that followed from it."""
    pairs = list(zip(failures, blames, strict=True))
    brief = [(a, b) for a, b in pairs if b.step == "hand_off" and len(a.case.turns) == 1]
    examples = [_show_hand_off(*each) for each in brief[:MOST_CONFUSIONS]]
    if rest := [attempt for attempt, blame in pairs if (attempt, blame) not in brief]:
        examples += evidence.fit_attempts(rest, int(limit * (1 - coach_prompt.ANSWERS_SHARE)))
    tools = (each for each in map(TextId.parse, texts) if each.agent == target.agent and each.tool)
    return CoachBrief(
        agent=target.agent,
        instruction=texts[target.name],
        duties=evidence.cut(texts.get(target.agent, ""), coach_prompt.LONGEST_DESCRIPTION),
        tools={each.tool: evidence.cut(texts[each.name], LONGEST_RIVAL) for each in tools},
        rivals=_describe_rivals(target, texts, blames),
        attempts=examples,
    )


def _show_hand_off(attempt: Attempt, blame: Blame) -> CoachBrief.Example:
    turn = {
        "user": evidence.cut(attempt.case.opening, evidence.LONGEST_LISTED),
        "went_to": blame.actual or blame.agent,
        "belongs_to": blame.expected or blame.agent,
    }
    return CoachBrief.Example(conversation=[turn], score=0, passed=False, reasons=[])


def _add_messages(brief: CoachBrief, turns: Sequence[Turn], limit: int) -> None:
    """By their right answers where those repeat, since each then stands for a kind of message."""
    answers = evidence.list_answers((Case(id="", turns=[turn]) for turn in turns), limit)
    if answers and len(answers) <= sum(map(len, answers.values())) * 2 / 3:
        brief.answers = answers
        limit -= len(json.dumps(answers, ensure_ascii=False))
        turns = [turn for turn in turns if turn.reference not in answers]
    for message in dict.fromkeys(evidence.cut(t.user, evidence.LONGEST_LISTED) for t in turns):
        if (limit := limit - len(message)) >= 0:
            brief.messages.append(message)


def _describe_rivals(
    target: TextId, texts: Mapping[str, str], blames: Iterable[Blame]
) -> dict[str, str]:
    """The agents and tools between which the failures chose wrongly, other than the text's own."""
    rivals = {}
    for blame in (each for each in blames if each.step in ("hand_off", "tool")):
        for subject in filter(None, (blame.expected, blame.actual)):
            kinds = (TextId(subject, "description"), TextId(blame.agent, "tool", subject))
            found = next((each for each in kinds if each.name in texts), None)
            if found and found != target and (not target.tool or found.tool != target.tool):
                rivals[subject] = evidence.cut(texts[found.name], LONGEST_RIVAL)
    return dict(sorted(rivals.items()))


def _list_due_turns(agent: str, case: Case, team: Team) -> Iterator[Turn]:
    for turn in case.turns:
        if any(team.find_needed(call) == agent for call in turn.calls or ()):
            yield turn
    if any(team.find_needed(call) == agent for call in case.calls or ()):
        yield Turn(user=case.goal or case.opening)


def _list_needed(case: Case, team: Team) -> set[str]:
    """The agents that should take the case over. An `AgentTool` only reports to its caller."""
    calls = (call for call in case.expected_calls or () if call.name not in team.agents)
    return set(filter(None, map(team.find_needed, calls)))


def _hide_others_answers(agent: str, attempt: Attempt, team: Team) -> Attempt:
    """Or the coach would teach an agent the answers that it should leave to another."""
    case = attempt.case
    if agent in (_list_needed(case, team) or {agent}):
        return attempt
    turns = [turn.model_copy(update={"reference": None}) for turn in case.turns]
    return attempt.model_copy(update={"case": case.model_copy(update={"turns": turns})})


def _acted(agent: str, attempt: Attempt) -> bool:
    return agent in Route(attempt.transcript.turns).agents
