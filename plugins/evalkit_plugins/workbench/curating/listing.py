"""The cases that the page may show and change, each with its file and its split."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from evalkit._util.digest import digest
from evalkit.core.case import SPLIT_TAG, SPLITS, Case, Split, dump_content
from evalkit.evalsets import read_evalset, splits
from evalkit.evalsets.overlap import find_leaks
from evalkit.parts.world import World
from evalkit_plugins.workbench.curating import form
from evalkit_plugins.workbench.guard import NotFound


@dataclass(frozen=True)
class Listed:
    case: Case
    file: Path | None
    """`None` for a case that is built into the world."""
    split: Split | None
    """`None` for one that no split takes."""

    @property
    def version(self) -> str:
        return digest(dump_content(self.case))

    @property
    def key(self) -> str:
        """Names a draft to a request, since several files may use one id."""
        return digest([str(self.file), self.version])

    @property
    def tags(self) -> list[str]:
        return [tag for tag in self.case.tags if not tag.startswith(SPLIT_TAG)]

    @cached_property
    def text(self) -> str:
        """What a search looks through."""
        return "\n".join([self.case.id, *form.show(self.case).values()]).casefold()


class Listing:
    def __init__(self, world: World) -> None:
        self.world = world
        if located := world.locate_cases():
            own = [Listed(case, *located[case.id]) for case in world.default_cases()]
        else:
            found = splits.available(world, SPLITS).items()
            own = [Listed(case, None, split) for split, cases in found for case in cases]
        self.is_built_in = not located
        self.own = own
        """The world's own, with the sealed ones, which no page may be given."""
        self.sealed = [each.case for each in own if each.split not in ("train", "val")]
        shown = [each for each in own if each.split in ("train", "val")]
        self.shown = {each.case.id: each for each in (*shown, *self._read_extra())}

    def get(self, name: str) -> Listed:
        if name not in self.shown:
            raise NotFound("There is no such case, or it is sealed for the gate.")
        return self.shown[name]

    @cached_property
    def by_question(self) -> dict[str, Listed]:
        return {each.case.question: each for each in reversed(self.shown.values())}

    @cached_property
    def sealed_questions(self) -> set[str]:
        return {case.question for case in self.sealed}

    @cached_property
    def ids(self) -> set[str]:
        return {*self.shown, *(case.id for case in self.sealed)}

    def _read_extra(self) -> list[Listed]:
        if not (path := self.world.options.extra_train):
            return []
        extra = read_evalset(path)
        val = [each.case for each in self.own if each.split == "val"]
        leaks = find_leaks(self.world, extra, {"test": self.sealed})
        leaks = find_leaks(self.world, extra, {"val": val}) | leaks
        kept = (case for case in extra if leaks.get(case.id) != "test")
        return [Listed(case, path, None if case.id in leaks else "train") for case in kept]


@lru_cache(maxsize=1)
def get_listing(world: World) -> Listing:
    """A project that is read again has a new world."""
    return Listing(world)


def search(cases: Iterable[Listed], words: str, tag: str, split: str) -> list[Listed]:
    wanted = words.casefold().split()
    return [
        each
        for each in cases
        if (not tag or tag in each.tags)
        and split in ("", each.split)
        and all(word in each.text for word in wanted)
    ]
