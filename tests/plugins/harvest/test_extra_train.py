import json

import pytest

from evalkit import BadInput, Case, Turn
from evalkit._util.pii.replace import replaced
from evalkit.evalsets import splits, to_evalset
from evalkit_worlds.bank.world import Bank
from evalkit_worlds.dinner.brief import write_brief
from evalkit_worlds.dinner.data import guests_named
from evalkit_worlds.dinner.world import Dinner


@pytest.fixture
def added(tmp_path):
    """The ids that join a world's `train`, which is asked for twice."""

    def ids(kind, *cases):
        path = tmp_path / "extra.evalset.json"
        path.write_text(json.dumps(to_evalset("extra", cases)))
        world = kind(kind.Options(extra_train=path))
        own, train = world.cases("train"), splits.cases_of(world, "train")
        assert splits.cases_of(world, "train") == train and train[: len(own)] == own
        assert splits.cases_of(world, "val") == world.cases("val")
        return [case.id for case in train[len(own) :]]

    return ids


def asking(name, said, **rest):
    return Case(id=name, turns=[Turn(user=said)], **rest)


def test_a_held_out_party_is_left_out_in_any_words(added, capsys):
    world = Dinner(Dinner.Options())
    val, test = world.cases("val")[0], world.cases("test")[0]
    backwards = test.facts["guests"][::-1]
    assert added(
        Dinner,
        asking("shouted", val.turns[0].user.upper()),
        asking("reordered", write_brief("tonight", guests_named(backwards))),
        asking("by_facts", "The usual crowd.", facts={"guests": backwards}),
        asking("new", write_brief("tonight", guests_named(["Ben"]))),
    ) == ["new"]
    said = capsys.readouterr().err
    assert said.count("shouted (val), reordered (test), by_facts (test)") == 1


def test_replaced_data_hides_no_duplicate_and_like_expectations_make_none(added):
    held = next(c for c in Bank(Bank.Options()).cases("test") if "FR76" in c.turns[0].user)
    turns = [Turn(user=replaced(turn.user)) for turn in held.turns]
    assert turns[0].user != held.turns[0].user
    assert added(
        Bank,
        Case(id="disguised", turns=turns, state=held.state),
        asking("new", "Do you sell stamps?", state=held.state, facts=held.facts),
    ) == ["new"]


def test_an_empty_harvest_adds_nothing(added):
    assert added(Dinner) == []


def test_an_id_of_the_worlds_is_refused(added):
    with pytest.raises(BadInput, match="Rename it"):
        added(Dinner, asking(Dinner(Dinner.Options()).cases("val")[0].id, "Something else."))


def test_harvested_cases_are_sat_and_a_held_out_one_stays_in_the_file(harvest, evalkit, dinner):
    held = tuple(Dinner(Dinner.Options()).cases("val")[0].facts["guests"])
    ran = harvest([*dinner("a"), *dinner("b", held)])
    new, duplicate = (case["eval_id"] for case in ran.cases)
    sat = evalkit("split=train", "world.extra_train=new.evalset.json")
    assert new in sat.statuses and duplicate not in sat.statuses
    assert sat.out.count(duplicate) == 1
