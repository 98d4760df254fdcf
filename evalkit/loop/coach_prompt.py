"""Writes the coach's brief for one text: the evidence, the user's guidance and the task."""

import json
from collections.abc import Mapping, Sequence

from evalkit.core.case import Case
from evalkit.core.text_ids import TextId
from evalkit.core.verdict import Attempt
from evalkit.loop import coach_examples, evidence
from evalkit.loop.guidance import Guidance
from evalkit.parts.prompts import CoachBrief

ANSWERS_SHARE = 0.4
"""Of `loop.brief_chars`, the most that the list of right answers takes."""
LONGEST_DESCRIPTION = 600
LONGEST_LABEL = 80

_CHOICE = """\
Write a better instruction. First copy its opening paragraph in full, word for word. Then give \
every right answer one line, or improve the line that it has, in this form and with no markup:
- exact_name: a few words on what sets its messages apart ("quote", "quote", "quote")
Give three quotes, each the most telling two to four words of another of its messages. Go by the \
messages, not by what the name suggests."""
_END_WITH_FORMAT = "End with one sentence that repeats the opening's output format."
# After a list of descriptions an agent starts to explain, and a coach's own reminder is too mild.
_END_WITH_LABEL = """\
End with this line, in the instruction's language: Reply with the label alone, and never explain."""
_RULES = """\
Write a better instruction. First copy it in full, word for word, changing only a sentence that \
the failures show to be wrong. The agent will meet new messages and see only your text, so then \
add one short, plain line for each kind of failure in "attempts": when it arises, and the fact or \
the step that would have prevented it. Give no general advice and no sample answer. Copy no case, \
and name nobody from one."""
_DESCRIPTION = """\
"instruction" holds the description of the tool {tool}, from which the agent learns when and how \
to call it. Write a better description: what the tool does, when to use it and when not, and what \
its arguments must be, as far as the evidence shows. Copy no case, and invent no ability."""
HAND_OFF = """\
"instruction" holds the description of an agent, by which messages are handed to it. Keep it word \
for word, unless the evidence shows it to be wrong. Add one short sentence that names each kind of \
message that belongs to this agent, with the most telling words in brackets. Leave out the kinds \
that belong to others."""
_FOR_FIELD = {
    "rivals": 'The model confused those in "rivals", so choose words that tell them apart.',
    "tried": 'The changes in "tried" did not help, so try something else.',
    "keep": 'Your text must hold each passage in "keep" word for word.',
    "advice": 'Follow "advice", which comes from the agent\'s owner.',
}


def write(
    name: str,
    texts: Mapping[str, str],
    attempts: Sequence[Attempt],
    limit: int,
    *,
    guidance: Guidance,
    unattempted: Sequence[Case] = (),
    tried: Sequence[dict[str, str]] = (),
    rivals: Mapping[str, str] = {},
) -> CoachBrief:
    """For the text `name` of a candidate's `texts`. The evidence takes at most `limit` characters.

    It has no attempts if all that failed was the doing of other agents.
    """
    target = TextId.parse(name)
    graded = [each for each in attempts if each.graded]
    # A tool's description is named for one agent, but others may share the tool.
    own = [each for each in graded if target.kind == "tool" or _took_part(target.agent, each)]
    if _has_failure(graded) and not _has_failure(own):
        own = []
    # Which cases reach an agent that sees only some is not known until they are run.
    cases = [*(each.case for each in own), *(unattempted if own == graded else ())]
    answers = evidence.list_answers(cases, int(limit * ANSWERS_SHARE))
    news = [each for each in own if not _is_told_by(answers, each)] or own
    examples = evidence.fit_attempts(news, limit - len(json.dumps(answers, ensure_ascii=False)))
    left_out = len(news) - len(examples)
    brief = CoachBrief(
        agent=target.agent,
        instruction=texts[name],
        tools={
            k: v for k, v in _describe_tools(target, texts, guidance).items() if k not in rivals
        },
        rivals=dict(rivals),
        answers=answers,
        attempts=examples,
        left_out=f"{left_out} more attempts" if left_out else None,
        tried=list(tried),
        keep=list(guidance.keep.get(name, ())),
        advice=guidance.advice,
    )
    ending = _END_WITH_LABEL if _passes_are_labels(own, answers) else _END_WITH_FORMAT
    task = f"{_CHOICE} {ending}" if _is_choice(answers) else _RULES
    if target.kind == "tool":
        task = _DESCRIPTION.format(tool=target.tool)
    brief.task = write_task(task, brief)
    return brief


def write_task(task: str, brief: CoachBrief) -> str:
    """With a sentence on each field of the brief that needs one."""
    extras = (sentence for field, sentence in _FOR_FIELD.items() if getattr(brief, field))
    return " ".join([task, *extras])


def choose_example(brief: CoachBrief) -> tuple[str, str]:
    """A brief with the same task, and its reply."""
    if brief.task.startswith(HAND_OFF):
        return coach_examples.HAND_OFF
    if brief.task.startswith(_CHOICE):
        return coach_examples.CHOICE
    return coach_examples.RULES if brief.task.startswith(_RULES) else coach_examples.DESCRIPTION


def _is_choice(answers: Mapping[str, list[str]]) -> bool:
    """Whether the agent picks among labels: answers that are no sentences, and come up again."""
    if any(len(each) > LONGEST_LABEL or (" " in each and each[-1] in ".!?") for each in answers):
        return False
    counts = list(map(len, answers.values()))
    return 1 < len(counts) <= sum(counts) * 2 / 3 and sum(n > 1 for n in counts) > len(counts) / 3


def _passes_are_labels(attempts: Sequence[Attempt], answers: Mapping[str, list[str]]) -> bool:
    """Otherwise the agent may be meant to say more, and is not to be told to stop."""
    passed = [each for each in attempts if each.status == "passed"]
    return all(each.transcript.response.strip() in answers for each in passed)


def _took_part(agent: str, attempt: Attempt) -> bool:
    """An attempt that ended before any model answered may be any agent's doing."""
    calls = attempt.transcript.model_calls
    return not calls or any(call.agent == agent for call in calls)


def _has_failure(attempts: Sequence[Attempt]) -> bool:
    return any(each.status == "failed" for each in attempts)


def _is_told_by(answers: Mapping[str, list[str]], attempt: Attempt) -> bool:
    """A full score without tools adds nothing to the case's line among the right answers."""
    if attempt.score != 1 or attempt.transcript.tool_calls:
        return False
    return any(turn.user in answers.get(turn.reference or "", ()) for turn in attempt.case.turns)


def _describe_tools(target: TextId, texts: Mapping[str, str], guidance: Guidance) -> dict[str, str]:
    return {
        tool: evidence.cut(
            texts.get(TextId(target.agent, "tool", tool).name, description), LONGEST_DESCRIPTION
        )
        for tool, description in guidance.tools.get(target.agent, {}).items()
        if tool != target.tool
    }
