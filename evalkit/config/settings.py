"""The typed form of a composed config. conf/config.yaml says what each key means."""

import math
import os.path
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    InstanceOf,
    PlainSerializer,
    PositiveInt,
    SerializeAsAny,
    field_validator,
)

from evalkit._util.errors import BadInput, unknown
from evalkit._util.options import Fraction, Names, Options, UserPath, absolute, validated
from evalkit.config.agent import AgentOptions as AgentOptions
from evalkit.config.agent import check_address, settle_agent
from evalkit.config.models import DEFAULT_MODEL, LIST_CURRENCY, MODELS, Limits, ModelOptions
from evalkit.config.tools import ToolOptions
from evalkit.core.case import Split
from evalkit.parts.judge import Judge
from evalkit.parts.loop import Loop
from evalkit.parts.registry import installed
from evalkit.parts.source import Source
from evalkit.parts.task import Task
from evalkit.parts.world import World
from evalkit.store import install_path
from evalkit.store.folder import RunFolder

P = TypeVar("P")


@dataclass(frozen=True)
class ComponentSpec(Generic[P]):
    """A plugin's part with its checked options."""

    name: str
    part: type[P]
    options: Any
    chooser: type[Judge] | None = None
    """For a judge that grades only where another, such as `auto`, chooses it."""


def _stored_part(spec: ComponentSpec[Any]) -> dict[str, Any]:
    return {"kind": spec.name, **spec.options.model_dump(mode="json")}


def _stored_judges(judges: list[ComponentSpec[Any]]) -> dict[str, Any]:
    return {each.name: each.options.model_dump(mode="json") for each in judges}


Part = Annotated[InstanceOf[ComponentSpec[P]], PlainSerializer(_stored_part)]
ChosenTask = Annotated[InstanceOf[ComponentSpec[Task]], PlainSerializer(lambda spec: spec.name)]
Judges = Annotated[list[InstanceOf[ComponentSpec[Judge]]], PlainSerializer(_stored_judges)]


class GateOptions(Options):
    sequential: bool = False
    tolerance: float | dict[str, float] | None = None

    @field_validator("tolerance", mode="before")
    @classmethod
    def _check_tolerance(cls, value: Any) -> object:
        """In one message, where the union would give one for each of its members."""
        sizes = value.values() if isinstance(value, dict) else [value or 0]
        if not all(type(each) in (int, float) and 0 <= each < math.inf for each in sizes):
            raise ValueError("Give the rise per case as a number of 0 or more, such as 0.1")
        return value


class InstallOptions(Options):
    path: UserPath | None = None
    edit: bool = False
    force: bool = False


class ReportOptions(Options):
    model_config = ConfigDict(serialize_by_alias=True)

    json_path: UserPath | None = Field(None, alias="json")
    junit: UserPath | None = None
    adk_web: bool = False


class MlflowOptions(Options):
    enabled: bool = True
    experiment: str | None = None
    traces: Annotated[int, Field(ge=0)] | None = 500
    prompt_schema: Annotated[str, Field(pattern=r"^[^.]+\.[^.]+$")] | None = None


class UiOptions(Options):
    port: Annotated[int, Field(ge=1, le=65535)] | None = None


def _check_currency(code: str) -> str:
    if not (len(code) == 3 and code.isascii() and code.isalpha()):
        raise ValueError("give its code of three letters, such as USD or EUR")
    return code.upper()


@dataclass(frozen=True)
class ModelSettings:
    """The keys that decide which model answers, and how it is called."""

    agent: AgentOptions
    model: ModelOptions
    coach: ModelOptions | None
    grader: ModelOptions | None
    user: ModelOptions | None
    baseline_model: ModelOptions | None
    default_model: str
    prices: Path | None
    currency: str | None
    limits: Limits
    concurrency: int
    cache: Literal[True, False, "replay"]
    cache_folder: Path
    seed: int
    dry_run: bool
    job: str | None

    @property
    def known_currency(self) -> str | None:
        """That of every cost. Only the user can name the currency of prices that they gave."""
        roles = self.model, self.coach, self.grader, self.user, self.baseline_model
        has_own = self.prices or any(e and (e.price_in or e.price_out) for e in roles)
        return self.currency or (None if has_own else LIST_CURRENCY)

    def compares_temperature(self, key: str) -> bool:
        """Whether a sweep varies this group's temperature, or a gate's sides differ in it alone."""
        if f"{key}.temperature" in keys_of((self.job or "").split()):
            return True
        baseline, model = self.baseline_model, self.model
        if key not in ("model", "baseline_model") or baseline is None or baseline == model:
            return False
        before, after = (each.model_dump(exclude={"temperature"}) for each in (baseline, model))
        return before == after


@dataclass(frozen=True)
class ToolSettings:
    """The keys that decide what answers the agent's tool calls."""

    agent: AgentOptions
    tools: ToolOptions
    cache: Literal[True, False, "replay"]
    cache_folder: Path
    runs_dir: Path
    unread_file: Path | None


@dataclass(frozen=True)
class ProjectUse:
    """What a command took from the project file."""

    path: Path | None = None
    sections: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()
    """What of the file does not hold, in words for the user."""
    unread: Path | None = None
    """A project file nearby, where none was read."""


class Settings(Options):
    """The whole config. Nothing below job/ is given it, only its parts."""

    task: ChosenTask
    world: Part[World]
    agent: AgentOptions
    judge: Judges
    audit: Judges | None = None
    loop: Part[Loop] | None = None
    source: Part[Source] | None = None
    model: SerializeAsAny[ModelOptions]
    coach: SerializeAsAny[ModelOptions] | None = None
    grader: SerializeAsAny[ModelOptions] | None = None
    user: SerializeAsAny[ModelOptions] | None = None
    baseline_model: SerializeAsAny[ModelOptions] | None = None
    default_model: Annotated[str, Field(min_length=1)] = DEFAULT_MODEL
    prices: UserPath | None = None
    currency: Annotated[str, AfterValidator(_check_currency)] | None = None

    instruction: str | None = None
    baseline: str | None = None
    baseline_url: str | None = None
    split: Split | None = None
    cases: Names | None = None
    tags: Names | None = None
    skip_sealed: bool = False
    only: Literal["failed"] | None = None
    repeats: PositiveInt = 1
    seed: Annotated[int, Field(ge=0)] = 0
    fail_under: Fraction | None = None
    margin: Annotated[float, Field(gt=0, lt=1)] | None = None
    gate: GateOptions = GateOptions()

    name: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    run: str | None = None
    resume: str | None = None
    dry_run: bool = Field(False, exclude=True)  # never stored, so no run hands it down
    runs_dir: UserPath
    cache: Literal[True, False, "replay"] = False
    cache_dir: UserPath | None = None
    concurrency: PositiveInt = 64
    limits: Limits = Limits()
    tools: ToolOptions = ToolOptions()
    install: InstallOptions = InstallOptions()
    report: ReportOptions = ReportOptions()
    mlflow: MlflowOptions = MlflowOptions()
    ui: UiOptions = UiOptions()

    # Not config keys: how this command came about.
    overrides: list[str] = Field([], exclude=True)
    config_dir: Path | None = Field(None, exclude=True)
    sweep: str | None = Field(None, exclude=True)
    job: str | None = Field(None, exclude=True)
    project: ProjectUse = Field(ProjectUse(), exclude=True)
    services: dict[str, Any] = Field({}, exclude=True)
    """ADK's artifact, memory and session services, by the keywords of `evaluate`."""

    @property
    def cache_folder(self) -> Path:
        return self.cache_dir or self.runs_dir / "cache"

    @property
    def models(self) -> ModelSettings:
        return ModelSettings(*(getattr(self, each.name) for each in fields(ModelSettings)))

    @property
    def for_tools(self) -> ToolSettings:
        return ToolSettings(
            self.agent,
            self.tools,
            self.cache,
            self.cache_folder,
            self.runs_dir,
            self.project.unread,
        )

    @cached_property
    def resumed(self) -> RunFolder | None:
        return RunFolder(Path(self.resume)) if self.resume else None

    @property
    def exam_paths(self) -> list[Path]:
        """The config, cases, stubs and results, which may lie among the agent's files."""
        named: list[object] = [self.runs_dir, self.cache_folder, self.project.path]
        named += [self.tools.stubs, self.prices]
        named += [self.report.json_path, self.report.junit]
        judges = (*self.judge, *(self.audit or ()))
        for options in (self.world.options, *(each.options for each in judges)):
            named += [value for _, value in options]
        for _, value in self.world.options:
            if isinstance(value, str):  # ids may follow a file's name, as in `cases.csv:a,b`
                named += [value[:end] for end, char in enumerate(value) if char == ":"]
        paths = (Path(each) for each in named if isinstance(each, str | Path))
        return [each for each in paths if each.is_absolute()]

    @property
    def given(self) -> set[str]:
        """The keys that this command sets, as opposed to defaults and what a run hands down."""
        return keys_of(self.overrides)

    @property
    def chosen(self) -> set[str]:
        """The root keys that this command or its project file sets."""
        return {key.partition(".")[0] for key in self.given | self.project.sections}

    def stored(self) -> dict[str, Any]:
        """The config as a run keeps it: `read` makes the same settings of it from any folder."""
        tree = self.model_dump(mode="json", exclude={"ui"})  # no run hands down a port
        for section, key in ((tree, "instruction"), (tree, "baseline"), (tree["agent"], "path")):
            shipped = section is tree and tree[key] in ("installed", *self.world.part.instructions)
            if section[key] and not shipped and os.path.exists(absolute(section[key])):  # noqa: PTH110
                section[key] = str(absolute(section[key]))
        if "installed" in (self.instruction, self.baseline):
            tree["install"]["path"] = str(self.install.path or install_path.DEFAULT.absolute())
        own = self.task.options.model_dump(mode="json")
        return tree | ({self.task.name: own} if own else {})


def read(tree: dict[str, Any], overrides: list[str]) -> Settings:
    """Checks every section against its own schema."""
    values: dict[str, Any] = dict(tree, overrides=overrides)
    values["task"] = _task(values)
    for group in ("world", "loop", "source"):
        section = dict(tree.get(group) or {"kind": "none"})
        kind = section.pop("kind", "")
        values[group] = None if kind == "none" else choose(group, kind, section, group)
    for key in ("model", "coach", "grader", "user", "baseline_model"):
        if section := tree.get(key) or {}:
            if section.get("kind") not in MODELS:
                raise unknown(key, str(section.get("kind")), MODELS)
            values[key] = validated(MODELS[section["kind"]], section, key)
    values["judge"] = _judges(tree.get("judge") or {}, "judge")
    if not values["judge"]:
        raise BadInput("No judge is chosen. Name one, as in judge=checker.")
    if tree.get("audit") is not None:
        values["audit"] = _judges(tree["audit"], "audit")
    values["agent"] = settle_agent(values.get("agent", {}), keys_of(overrides))
    if address := values.get("baseline_url"):
        values["baseline_url"] = check_address(address, "baseline_url")
    return validated(Settings, values)


def _task(values: dict[str, Any]) -> ComponentSpec[Task]:
    """Takes the task's own section out of `values`."""
    name = values["task"]
    if not isinstance(name, str):
        raise BadInput(
            "A file in task/ only gives keys to an installed task. Begin it with "
            "`# @package _global_`, and name that task, as in `task: run`."
        )
    if name in Settings.model_fields and installed().find_task(name).Options.model_fields:
        raise BadInput(f"task={name} needs another name for its options: {name} is a root key.")
    section = None if name in Settings.model_fields else values.pop(name, None)
    return choose("task", name, section or {}, name)


def keys_of(overrides: list[str]) -> set[str]:
    return {each.partition("=")[0].lstrip("+~") for each in overrides}


def choose(group: str, name: str, values: dict[str, Any], section: str) -> ComponentSpec[Any]:
    part = installed().part(group, name)
    return ComponentSpec(name, part, validated(part.Options, values, section))


def _judges(value: object, key: str) -> list[ComponentSpec[Judge]]:
    """From a name, a list of names, or names with their options."""
    if not isinstance(value, dict):
        value = {name: {} for name in (value if isinstance(value, list) else [value])}
    sections: dict[str, Any] = {str(name): each or {} for name, each in value.items()}
    choosers = {}
    for part in [installed().part("judge", name) for name in sections]:
        for member, defaults in part.members.items():
            given = sections.get(member, {})
            unset = {option: each for option, each in defaults.items() if given.get(option) is None}
            sections[member], choosers[member] = given | unset, part
    return [
        replace(choose("judge", name, section, f"{key}.{name}"), chooser=choosers.get(name))
        for name, section in sections.items()
    ]
