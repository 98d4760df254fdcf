"""Which texts a proposal rewrites. With `loop.agents=auto`, those that the failures point to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from evalkit.core.blame import Blame, find_blame
from evalkit.core.route import Route, Team
from evalkit.core.text_ids import TextId
from evalkit.core.verdict import Attempt

MOST_TEXTS = 5
"""In one proposal. Each takes a request to the coach."""


class _Remedy(NamedTuple):
    """Texts that could mend a failure. Those of one `topic` compete, so they change together."""

    topic: tuple[str, str]
    texts: list[str]


class TextChoice:
    def __init__(self, names: Iterable[str], team: Team, *, auto: bool) -> None:
        """`names` are the texts that the loop may rewrite."""
        self.auto = auto
        self.team = team
        self._names = {name: TextId.parse(name) for name in names}
        self._misses: Counter[str] = Counter()

    def choose(self, failures: Sequence[Attempt]) -> list[str]:
        """The topic behind most failures. A second choice counts half, and so does each miss."""
        if not self.auto:
            return list(self._names)
        weights: dict[tuple[str, str], float] = defaultdict(float)
        texts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for attempt in failures:
            for rank, remedies in enumerate(self._rank_remedies(attempt)):
                for topic, names in remedies:
                    weights[topic] += 0.5 ** (rank + min(self._misses[name] for name in names))
                    texts[topic].update(names)
        best = max(weights, key=weights.__getitem__, default=None)
        if best is None:
            return []
        blamed = [name for name, _ in texts[best].most_common()]
        # A small trial misses some agents. Where most were confused, the rest are likely as poor.
        peers = self._list_peers(best[1], failures)
        if 2 * len(set(blamed).intersection(peers)) > len(peers):
            blamed += [name for name in peers if name not in blamed]
        return blamed[:MOST_TEXTS]

    def belongs(self, failure: Attempt, name: str) -> bool:
        return any(name in each.texts for rank in self._rank_remedies(failure) for each in rank)

    def note(self, parent: Mapping[str, str], child: Mapping[str, str], *, kept: bool) -> None:
        for name in (name for name in parent if child[name] != parent[name]):
            self._misses[name] = 0 if kept else self._misses[name] + 1

    def rule_out(self, name: str) -> bool:
        """For a text whose rewrite would reach no model. False if it was out already."""
        return self._names.pop(name, None) is not None

    def _rank_remedies(self, attempt: Attempt) -> list[list[_Remedy]]:
        blame, route = find_blame(attempt, self.team), Route(attempt.transcript.turns)
        agents = [blame.agent] if blame.agent else route.agents
        if blame.step == "answer" and not blame.agent:
            agents = [each for each in agents if each in route.speakers] or agents
        instructions = [_Remedy(("instruction", a), self._find_instruction(a)) for a in agents]
        ranks = [instructions, [self._find_descriptions(blame, route)]]
        # A choice between rivals, and an argument, go by what the descriptions say.
        is_confusion = blame.expected and (blame.actual or blame.step == "hand_off")
        if is_confusion or blame.step == "argument":
            ranks.reverse()
        return list(filter(None, ([each for each in rank if each.texts] for rank in ranks)))

    def _list_peers(self, chooser: str, attempts: Sequence[Attempt]) -> list[str]:
        """The descriptions of the agents that this one chooses between."""
        route = Route([turn for each in attempts for turn in each.transcript.turns])
        names = (TextId(each, "description").name for each in route.choices.get(chooser, ()))
        return sorted(name for name in names if name in self._names)

    def _find_instruction(self, agent: str) -> list[str]:
        names = (agent, TextId(agent, "static_instruction").name)
        return [name for name in names if name in self._names]

    def _find_descriptions(self, blame: Blame, route: Route) -> _Remedy:
        involved = [each for each in (blame.expected, blame.actual) if each]
        if blame.step == "unknown":  # whatever was chosen, or else could have been
            offered = sorted({name for names in route.choices.values() for name in names})
            involved = [*route.agents[1:], *route.tools] or offered
        found = (self._find_description(blame.agent, each) for each in involved)
        return _Remedy(("descriptions", blame.agent), list(dict.fromkeys(filter(None, found))))

    def _find_description(self, agent: str, subject: str) -> str:
        """Of an agent or a tool. A tool that several agents share is named for the first."""
        own = (TextId(subject, "description").name, TextId(agent, "tool", subject).name)
        shared = (name for name, each in self._names.items() if each.tool == subject)
        return next((name for name in (*own, *shared) if name in self._names), "")
