"""`task=generate`: a model drafts cases for a person to correct. The agent is not run."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from google.genai.types import FunctionDeclaration

from evalkit._util import terminal
from evalkit._util.errors import BadInput, Exit, Halt, ProviderError
from evalkit._util.files import read_text
from evalkit._util.options import absolute
from evalkit._util.phrases import counted, listed
from evalkit.adk.agents.inventory import list_tools
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.adk.models import credentials
from evalkit.adk.models.access import ModelAccess
from evalkit.adk.models.client import LlmClient
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.config.settings import Settings
from evalkit.core.case import SPLITS, Case
from evalkit.core.usage import Usage
from evalkit.dry_run import display, rates
from evalkit.dry_run.plan import Plan
from evalkit.evalsets import splits
from evalkit.job.prepare import offer_backend
from evalkit.job.selection import build_world
from evalkit.parts.world import World
from evalkit.reports.console import shortest, show_models
from evalkit.reports.scoreboard import describe_usage
from evalkit.runner import instructions
from evalkit.store.agent_version import AgentVersion
from evalkit.store.outcome import Outcome
from evalkit_plugins.generate import output, plan, prompt
from evalkit_plugins.generate.drafts import Drafts
from evalkit_plugins.generate.options import GenerateOptions
from evalkit_plugins.generate.prompt import Tool
from evalkit_plugins.generate.records import Records

MOST_FAULTS = 5

_DROPPED = {
    "near_copy": "nearly copied another case",
    "unknown_tool": "called a tool that the agent lacks",
    "malformed": "had no readable message, goal or rubric",
    "off_target": "did not call the tool that it was for",
    "cannot_work": "expected a call that cannot work",
}


async def perform(settings: Settings, options: GenerateOptions, agent: object = None) -> Outcome:
    output.check_new(options.out)
    coverage = plan.read_coverage(settings)
    world = build_world(settings)
    unsealed, known = _read_cases(world)
    model = getattr(settings.model, "name", settings.default_model)
    is_remote = settings.agent.url and agent is None
    subject = None if is_remote else AgentUnderTest.load(settings.agent, world, model, agent)
    credentials.load_dotenv(Path.cwd())
    models = ModelAccess(settings.models, world, subject.root_model if subject else None)
    try:
        writer = LlmClient(models.for_role("coach"))
        if models.in_use[0].simulated:
            raise BadInput("The simulator cannot draft cases. Set coach=gemini, openai or litellm.")
        if subject:
            texts, tools = _read_instructions(settings, world, subject), await _list_tools(subject)
        else:
            texts, tools = await _ask_remote(settings, models)
        if not (texts or tools or unsealed):
            raise BadInput(
                "The agent has no instruction or tool to draft from. "
                "Describe its job in a file, and name that with instruction=FILE."
            )
        described = prompt.describe_agent(texts, tools, options.brief_chars)
        examples = prompt.choose_examples(unsealed)
        policy = ToolPolicy.read(settings.for_tools, AgentVersion())
        records = await Records.read(policy, offer_backend(settings, world, subject))
        mostly_goals = 2 * sum(bool(case.scenario) for case in known) > len(known)
        goals = mostly_goals if options.goals is None else options.goals
        show_models(models.in_use)
        terminal.say(
            f"Drafting {counted(options.count, 'goal' if goals else 'case')} from "
            f"{counted(len(texts), 'instruction')}, "
            f"{counted(len(tools), 'tool')} and {counted(len(examples), 'example')}."
        )
        count = options.count
        wanted = plan.aim(coverage, tools, texts, count) if coverage else plan.mix(count)
        drafts = Drafts(tools, map(prompt.first_message, known), records, goals=goals)
        if settings.dry_run:
            known_text = prompt.write_system(goals=goals, records=True), described, examples
            return _plan_cost(models, wanted, options, rates.count_tokens(*known_text))
        try:
            stop = await _draft(writer, described, examples, drafts, wanted, options)
        finally:  # an interruption too keeps what has been paid for
            saved = output.save(drafts.kept, writer.model, options.out) if drafts.kept else None
            _show(drafts, wanted, saved)
    finally:
        if subject:
            await subject.close()
        await models.close()
    usage = sum(models.tracker.take().values(), Usage())
    terminal.say(f"Usage (coach): {describe_usage(usage)}", "dim")
    report = {
        "generate": {
            "out": saved and str(saved),
            "asked": options.count,
            "written": len(drafts.kept),
            "kinds": {kind.tag: drafts.count(kind.tag) for kind in wanted},
            "dropped": {why: drafts.dropped[why] for why in _DROPPED},
            "faults": drafts.faults,
        },
        "usage": usage.model_dump(),
    }
    if stop:
        terminal.complain(stop)
        return Outcome(stop.code, report | {"stopped": str(stop)})
    return Outcome(Exit.DONE, report)


def _plan_cost(
    models: ModelAccess, wanted: plan.Plan, options: GenerateOptions, tokens: int
) -> Outcome:
    most = len(list(plan.schedule(wanted, options.batch)))
    records = options.record_chars / rates.CHARACTERS_PER_TOKEN
    tokens_in = tokens, tokens + records + rates.TOKENS_ADDED
    basis = f"The coach: a guess. It is asked up to {plan.TRIES} times for each draft."
    estimate = rates.price_calls(
        models.handed_out, (most / plan.TRIES, most), tokens_in, rates.TOKENS_OUT, basis
    )
    cost = Plan(**dict(estimate), attempts=0, fewest_attempts=0, roles={"coach": estimate})
    cost.currency = models.tracker.currency
    display.show(cost, "Dry run: nothing was called, and no file was written.")
    display.show_basis(cost)
    return Outcome(Exit.DONE, {"plan": cost.model_dump(mode="json")})


def _read_cases(world: World) -> tuple[list[Case], list[Case]]:
    """The cases that the model may be shown, and all those that a draft may not copy."""
    if (unsealed := world.unsealed_cases()) is None:
        found = splits.available(world, SPLITS)
        return found.get("train", []), [case for cases in found.values() for case in cases]
    return unsealed, splits.known_cases(world) or []


def _read_instructions(settings: Settings, world: World, subject: AgentUnderTest) -> dict[str, str]:
    """All the text that says what each agent is for."""
    chosen = instructions.resolve(
        settings.instruction, "instruction", world, subject, settings.install.path
    )
    texts = {}
    for name, agent in subject.agents.items():
        if name not in chosen:
            terminal.warn(
                f"The instruction of {name} is a function, which is not run. To draft from its "
                f"text, save that as {name}.txt and add instruction={name}.txt."
            )
        own = (agent.global_instruction, agent.static_instruction, chosen.get(name))
        parts = [part.strip() for part in (agent.description, *own) if isinstance(part, str)]
        if any(parts):
            texts[name] = "\n".join(filter(None, parts))
    return texts


async def _list_tools(subject: AgentUnderTest) -> list[Tool]:
    inventory = await list_tools(subject.app).with_toolsets()
    for toolset in inventory.toolsets:
        terminal.warn(f"Drafting without {toolset}, which cannot be listed: {toolset.problem}")
    return [Tool.from_declaration(tool.declaration) for tool in inventory.ordinary.values()]


async def _ask_remote(settings: Settings, models: ModelAccess) -> tuple[dict[str, str], list[Tool]]:
    """What its server tells of the agent at `agent.url`. It is sent no message."""
    from evalkit.remote.discovery import discover

    found = await discover(settings.agent, models.pace_remote(settings.agent.url or ""))
    await found.connection.aclose()
    profile = found.profile
    texts = profile.instructions or {profile.name: profile.description}
    if settings.instruction:
        texts = {profile.name: read_text(absolute(settings.instruction), "the instruction")}
    declared = (
        FunctionDeclaration.model_validate(e, extra="ignore") for e in profile.tools.values()
    )
    tools = [Tool.from_declaration(e.model_dump(mode="json", exclude_none=True)) for e in declared]
    return {name: text for name, text in texts.items() if text.strip()}, tools


async def _draft(
    writer: LlmClient,
    agent: str,
    examples: Sequence[str],
    drafts: Drafts,
    wanted: plan.Plan,
    options: GenerateOptions,
) -> Halt | None:
    """Adds to `drafts`, and returns why they fall short, if they do."""
    calls = 0
    for kind in plan.schedule(wanted, options.batch):
        if not (number := min(options.batch, wanted[kind] - drafts.count(kind.tag))):
            continue
        written = [draft.user for draft in drafts.kept]
        records = drafts.records.sample(options.record_chars)
        system = prompt.write_system(goals=drafts.goals, records=bool(records))
        request = prompt.write_request(
            agent, records, examples, written, kind, number, drafts.untested_tools
        )
        try:
            reply = await writer.ask(system, request, sample=calls)
        except Halt as halt:
            return halt
        except ProviderError as error:
            return Halt(f"The model failed, so the drafting stopped: {error}")
        calls += 1
        await drafts.add(reply, kind, wanted[kind])
        terminal.say(f"Call {calls} ({kind.tag}): {len(drafts.kept)} of {options.count}", "dim")
    if len(drafts.kept) == options.count:
        return None
    return Halt(
        f"{counted(calls, 'call')} gave {len(drafts.kept)} of the {options.count} cases. The last "
        f"reply began {reply!r:.200}. Choose a stronger model with coach=, or ask for fewer."
    )


def _show(drafts: Drafts, wanted: plan.Plan, saved: Path | None) -> None:
    for why, number in sorted(drafts.dropped.items(), key=lambda each: each[0] == "cannot_work"):
        terminal.say(f"Left out {counted(number, 'draft')} that {_DROPPED[why]}.")
    for fault in drafts.faults[:MOST_FAULTS]:
        terminal.say(f"  {fault}", "dim")
    if real := sorted(drafts.records.untried):
        terminal.warn(
            f"The calls of {listed(real, 20)} were not tried, since the real tools would run. "
            "If they act only on the backend, list them in that class's real_tools."
        )
    if saved is None:
        terminal.say("There are no drafts, so no file was written.")
        return
    kinds = ", ".join(f"{drafts.count(kind.tag)} {kind.tag}" for kind in wanted)
    terminal.say(f"Wrote {counted(len(drafts.kept), 'draft')} to {shortest(saved)}: {kinds}.")
    judges = "[rubric,trajectory]" if any(d.calls is not None for d in drafts.kept) else "rubric"
    judges = "auto" if drafts.records.backend else judges
    keys = shlex.join(["world=evalset", f"world.path={shortest(saved)}", f"judge={judges}"])
    terminal.say(f"A model wrote them, so read and correct each. Then examine with: {keys}")
