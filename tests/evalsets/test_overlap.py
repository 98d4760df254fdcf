from evalkit import Case, Turn
from evalkit.evalsets.overlap import find_leaks, find_overlaps
from evalkit_worlds.evalset.world import Evalset


def case(name, said):
    return Case(id=name, turns=[Turn(user=said)])


SPLITS = {
    "train": [case("a", "One"), case("again", "One"), case("b", "Two")],
    "val": [case("b", "Three"), case("c", "Four")],
    "test": [case("d", " one "), case("e", "FOUR"), case("f", "Five")],
}


def test_an_id_or_a_question_overlaps_between_splits_and_not_within_one():
    assert list(find_overlaps(SPLITS)) == [
        ("b", "train", "b", "val"),
        ("a", "train", "d", "test"),
        ("c", "val", "e", "test"),
    ]


def test_the_caller_may_say_what_makes_a_duplicate():
    found = find_overlaps(SPLITS, lambda each: [each.question])
    assert [each.repeat for each in found] == ["d", "e"]


def test_an_extra_training_case_leaks_whatever_its_punctuation_and_recorded_responses():
    turn = Turn(user="five!", recorded=[{"name": "find", "response": 5}])
    extra = [Case(id="x", turns=[turn]), case("y", "Six")]
    assert find_leaks(Evalset(Evalset.Options()), extra, {"test": SPLITS["test"]}) == {"x": "test"}
