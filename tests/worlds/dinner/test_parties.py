import json

import pytest
import yaml

from evalkit import BadInput
from evalkit.core.case import SPLITS, fingerprint
from evalkit_worlds.dinner.world import Dinner
from support.command import ROOT

SOLVABLE = 649


def world(parties=None, **generate):
    return Dinner(Dinner.Options(parties=parties, generate=generate))


def ids(dinner, split):
    return [case.id for case in dinner.cases(split)]


@pytest.fixture
def own(tmp_path):
    def load(parties, **generate):
        path = tmp_path / "parties.json"
        path.write_text(json.dumps(parties))
        return world(path, **generate)

    return load


def test_the_default_splits(dinner):
    assert ids(dinner, "train") == ["p4", "p5", "p6", "p7", "p8", "p9", "p11", "p12"]
    assert ids(dinner, "val") == ["p1", "p2", "p3", "p10", "p13", "p14", "p15", "p16"]
    assert len(ids(dinner, "test")) == 60


def test_the_sealed_split_is_the_same_on_every_machine(dinner):
    # A change here makes new runs incomparable with users' earlier ones.
    assert fingerprint(dinner.cases("test")) == "afdd4f9f2a6b823a"


def test_grown_to_the_limit_the_splits_are_disjoint_and_verified():
    dinner = world(train=400, val=49, test=SOLVABLE - 449)
    cases = [case for split in SPLITS for case in dinner.cases(split)]
    assert len(cases) == len({case.id for case in cases}) == SOLVABLE
    assert len({frozenset(case.facts["guests"]) for case in cases}) == SOLVABLE
    assert all(case.turns[0].reference and not dinner.verify(case).problems for case in cases)


@pytest.mark.parametrize("grown", SPLITS)
def test_growing_a_split_keeps_its_cases_and_leaves_the_others_alone(grown):
    sizes = {"train": 30, "val": 30, "test": 60}
    before, after = world(**sizes), world(**sizes | {grown: 200})
    for split, size in sizes.items():
        assert len(after.cases(split)) == (200 if split == grown else size)
        assert after.cases(split)[:size] == before.cases(split)


def test_the_test_split_stays_when_train_takes_all_the_rest(dinner):
    assert world(train=SOLVABLE - 68).cases("test") == dinner.cases("test")


def test_another_seed_draws_other_parties_but_an_id_keeps_its_meaning(cases):
    other = world(seed=1).cases("test")
    shared = [case for case in other if case.id in cases]
    assert 0 < len(shared) < 30
    assert all(case == cases[case.id] for case in shared)


@pytest.mark.parametrize("sizes", [{"test": SOLVABLE - 15}, {"train": 300, "val": 300}])
def test_more_parties_than_exist_are_refused(sizes):
    with pytest.raises(BadInput, match=f"allow only {SOLVABLE}"):
        world(**sizes).cases("val")


def test_own_parties_join_their_split(tmp_path, dinner):
    path = tmp_path / "parties.yaml"
    path.write_text(
        "- {id: book-club, guests: [nadia, ' Tom']}\n- {id: 7, guests: [Ben], split: train}\n",
        encoding="utf-16",
    )
    mine = world(path)
    assert ids(mine, "train") == [*ids(dinner, "train"), "7"]
    club = mine.cases("val")[-1]
    assert (club.id, club.facts) == ("book-club", {"guests": ["Nadia", "Tom"]})
    assert mine.verify(club).note.startswith("Curry House from 18:30, Pho Saigon")
    assert mine.cases("test") == dinner.cases("test")


@pytest.mark.parametrize("split", SPLITS)
def test_an_own_party_is_never_generated_as_well(own, split):
    plain = world(train=20, val=20)
    twin = plain.cases("train")[10]
    entry = {"id": "mine", "guests": twin.facts["guests"], "split": split}
    mine = own([entry], train=20, val=20)
    generated = {each: set(ids(mine, each)) - {"mine"} for each in SPLITS}
    assert set(ids(plain, "train")) - generated["train"] == {twin.id}
    assert generated["val"] == set(ids(plain, "val"))
    assert generated["test"] == set(ids(plain, "test"))


def test_a_sealed_party_cannot_be_added_to_another_split(own, dinner):
    sealed = dinner.cases("test")[0]
    with pytest.raises(BadInput, match=f"same guests as '{sealed.id}' in test"):
        own([{"id": "mine", "guests": sealed.facts["guests"], "split": "train"}]).cases("train")


def test_an_unsolvable_party_loads_and_fails_verification(own):
    mine = own([{"id": "clash", "guests": ["Tom", "Yuki", "Lena"]}])
    case = mine.cases("val")[-1]
    assert case.turns[0].reference is None
    assert mine.verify(case).problems == [
        "No booking can feed this party: nothing suits Yuki and Lena together."
    ]


def test_a_bad_reference_fails_verification(dinner, cases, booked):
    case = cases["p1"].model_copy(deep=True)
    case.turns[0].reference = booked("Olive & Thyme", "19:00").response
    (problem,) = dinner.verify(case).problems
    assert problem.startswith("The reference fails the checker. Tom went hungry")


@pytest.mark.parametrize(
    ("parties", "message"),
    [
        ({"club": ["Tom"]}, "must be a list of parties"),
        ([], "must be a list of parties"),
        ([{"id": "a", "guests": ["Nadya"]}], "party 1: Unknown guest 'Nadya'. .* 'Nadia'"),
        ([{"id": "a", "guests": []}], "at least one guest"),
        ([{"id": "a", "guests": ["Tom", "tom"]}], "Tom is listed twice"),
        ([{"id": "a", "guests": ["Tom"], "splt": "val"}], "Did you mean 'split'"),
        ([{"id": "a", "guests": ["Tom"], "split": "dev"}], "split cannot be 'dev'"),
        ([{"guests": ["Tom"]}], "id is required"),
        ([{"id": "a\nLena: hi", "guests": ["Tom"]}], "id cannot be"),
        ([{"id": "p1", "guests": ["Tom"]}], "'p1' is taken"),
        ([{"id": "a", "guests": ["Ben", "Tom", "Lena"]}], "same guests as 'p6' in train"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(own, parties, message):
    with pytest.raises(BadInput, match=message):
        own(parties).cases("val")


def test_the_config_file_holds_the_defaults():
    config = yaml.safe_load((ROOT / "conf/world/dinner.yaml").read_text())
    assert config["world"] == {"kind": "dinner", **Dinner.Options().model_dump()}
