"""`run=` and `resume=` put an earlier run's config over the project file, and under the command."""

from dataclasses import dataclass
from typing import Self

from omegaconf import DictConfig

from evalkit._util.errors import BadInput
from evalkit._util.options import absolute
from evalkit.config.overrides import list_commands
from evalkit.config.project.file import choose_path, is_file_choice
from evalkit.config.project.layer import Layer, is_demo
from evalkit.config.tools import allowed_by_both, read_patterns
from evalkit.config.trees import Tree, escape, only, without
from evalkit.parts.registry import installed
from evalkit.store.folder import RunFolder, read_live_tools
from evalkit.store.locate import locate

_NEVER = ("run", "resume", "report", "runs_dir")
_ONLY_TO_RESUME = (
    *("task", "name", "only", "loop", "baseline", "baseline_model", "baseline_url"),
    *("fail_under", "margin", "gate", "mlflow", "limits", "cache"),
)


@dataclass(frozen=True)
class EarlierRun:
    key: str
    """`run` or `resume`."""
    folder: RunFolder

    @classmethod
    def find(cls, config: DictConfig, layer: Layer) -> Self | None:
        if config.get("run") and config.get("resume"):
            raise BadInput("Give run= or resume=, not both.")
        key = "resume" if config.get("resume") else "run"
        if not config.get(key):
            return None
        if "experiment" in layer.given:
            raise BadInput(
                f"{key}= brings its own config. Drop experiment=, and name what to change."
            )
        folder = locate(str(config[key]), absolute(config.runs_dir), key)
        if key == "resume" and folder.manifest.is_sweep:
            raise BadInput(f"{folder.path} is a sweep. Resume its jobs, each by its own folder.")
        return cls(key, folder)

    @property
    def config(self) -> Tree:
        return {} if self.folder.manifest.is_sweep else self.folder.manifest.config

    def lay_over(self, below: Tree, layer: Layer) -> list[Tree]:
        """The layers to merge. `below` holds the defaults, the file and the command."""
        given = set(layer.given)
        stored = escape(self._list_sections(below))
        for group in given & stored.keys():
            old, new = stored[group], below.get(group)
            if group == "judge" and isinstance(new, dict):
                stored[group] = {name: old.get(name, options) for name, options in new.items()}
                given.remove(group)
            elif (kind := _kind_of(new)) and kind == _kind_of(old):
                given.remove(group)  # a choice that is made again keeps its stored options
        # An option that the command sets needs a section to stand in.
        unset = {key.partition(".")[0] for key in given} & {k for k in stored if stored[k] is None}
        stored = without(stored, given | unset)
        place = {} if "runs_dir" in given else self._find_runs_dir()
        return [
            without(below, stored),  # a section is replaced whole, since its kind may differ
            stored,
            escape(self._list_additions(below, layer) | place),
            only(below, {*given, *self._list_outputs(below)}),
            escape({self.key: str(self.folder.path)}),
        ]

    def _list_sections(self, below: Tree) -> Tree:
        stored = self.config
        if self.key == "resume":
            return without(stored, _NEVER) | {"run": stored.get("run")}
        task = stored.get("task", "")
        own = self._list_outputs(below) if task == below["task"] else [task]
        return without(stored, {*_NEVER, *_ONLY_TO_RESUME, *own})

    def _list_outputs(self, below: Tree) -> list[str]:
        """The keys that name a repeated task's files, which `run=` must not write over."""
        if self.key == "resume" or (task := below["task"]) != self.config.get("task"):
            return []
        return [f"{task}.{option}" for option in installed().find_task(task).outputs]

    def _list_additions(self, below: Tree, layer: Layer) -> Tree:
        """For `run=`: a repeated exam's pass mark and caps, and the file's keys that it lacked."""
        stored, added = self.config, Tree()
        if self.key == "resume":
            return added
        if stored and _is_plain_exam(below) and _is_plain_exam(stored):
            # A cap that the earlier run lacked stays, so that a repeat never lifts today's.
            limits = {name: each for name, each in stored["limits"].items() if each is not None}
            added = {"fail_under": stored["fail_under"], "limits": limits}
        for section in () if self._is_demo_in_project(below, layer) else ("tools", "install"):
            settled = [name for name, each in stored.get(section, {}).items() if each]
            added[section] = without(layer.kept.values.get(section, {}), [*settled, "live"])
        return without(added, layer.given)

    def _find_runs_dir(self) -> Tree:
        parent = self.folder.path.parent
        return {} if parent.name == "downloads" else {"runs_dir": str(parent)}

    def limit_live(self, tree: Tree, default: object, layer: Layer) -> list[str] | None:
        """The job's `tools.live`. Unless the command sets it, a tool runs only if all let it.

        `default` is what the world or the task allows.
        """
        live = read_patterns(tree["tools"]["live"])
        if "tools.live" in layer.given:
            return live
        limits = [read_live_tools(self.folder), read_patterns(default)]
        earlier = self.folder.manifest.overrides
        of_tools = [each for each in earlier if each.lstrip("+").startswith("tools")]
        goes_on = self.key == "resume" and "tools.live" in next(list_commands(of_tools))
        # A task that does not repeat the run may reach the user's agent, as at an address.
        repeats = installed().find_task(tree["task"]).accepts("resume")
        if not goes_on and not (
            self._is_demo_in_project(tree, layer) and (repeats or live is None)
        ):
            limits.append(layer.live)
        for limit in limits:
            live = live if limit is None else allowed_by_both(limit, live)
        # Without a project file, then or now, the earlier command is all that the user has said.
        in_project = layer.file or (any(map(is_file_choice, earlier)) and choose_path(earlier))
        # For a world's own agent a list only holds tools back, since an unset key allows all.
        if live and in_project and layer.live is None and not goes_on and _has_users_agent(tree):
            return None
        return live

    def explain(self, tree: Tree, layer: Layer) -> Layer:
        if self._is_demo_in_project(tree, layer):
            return layer.note("That run is of a bundled world, and its own config stands.")
        if layer.file and installed().find_task(tree["task"]).accepts("resume"):
            return layer.note("Where it differs from the earlier run's config, that run's stands.")
        return layer

    def _is_demo_in_project(self, tree: Tree, layer: Layer) -> bool:
        """Whether a bundled world's agent goes on, in a project that has an agent of its own."""
        stored = self.config
        if not (stored and layer.names_agent) or layer.given & {"agent", "agent.path", "agent.url"}:
            return False
        world = (tree if "world" in layer.given else stored)["world"]
        return not _has_users_agent(stored) and is_demo(world["kind"])


def _kind_of(section: object) -> object:
    return section.get("kind") if isinstance(section, dict) else None


def _has_users_agent(config: Tree) -> bool:
    agent = config["agent"]
    return bool(agent["kind"] != "default" or agent["path"] or agent.get("url"))


def _is_plain_exam(config: Tree) -> bool:
    task = installed().find_task(config["task"])
    return task.accepts("fail_under") and _kind_of(config.get("loop")) in (None, "none")
