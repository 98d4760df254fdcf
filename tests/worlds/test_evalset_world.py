import json
from pathlib import Path

import pytest
import yaml

from evalkit import BadInput, Case, Turn
from evalkit._util.files import write_text
from evalkit.core.case import SPLITS
from evalkit.evalsets import to_evalset
from evalkit_worlds.evalset.world import Evalset
from support.command import ROOT


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def case(case_id, prompt=None):
    return Case(id=case_id, turns=[Turn(user=prompt or f"Tell me about {case_id}")])


def many(prefix, count):
    return [case(f"{prefix}{n}") for n in range(count)]


def save(name, cases, set_id="shop"):
    write_text(Path(name), json.dumps(to_evalset(set_id, cases)))
    return name


def world(**options):
    return Evalset(Evalset.Options(**options))


def ids(cases):
    return [each.id for each in cases]


def test_the_config_file_lists_every_option_with_its_default():
    conf = yaml.safe_load((ROOT / "conf/world/evalset.yaml").read_text())
    assert conf["world"] == {"kind": "evalset", **Evalset.Options().model_dump()}


def test_a_path_is_needed_only_for_cases():
    empty = world()
    assert (empty.criteria_files(), empty.criteria_file(case("a"))) == ([None], None)
    with pytest.raises(BadInput, match=r"Set world\.path"):
        empty.default_cases()
    missing = world(path="gone.json")
    with pytest.raises(BadInput, match=r"Nothing is at .*gone\.json"):
        missing.default_cases()


def test_a_file_is_read_once_and_from_anywhere(tmp_path, monkeypatch):
    small = world(path=Path(save("a.json", [case("a")])))
    monkeypatch.chdir(tmp_path.parent)
    assert small.default_cases() == [case("a")]
    (tmp_path / "a.json").unlink()
    assert small.default_cases() == [case("a")]
    assert not small.declares_splits


def test_cases_are_selected_as_in_adk():
    names = ["x", "x, y", "http://a/./b/", "語" * 200, "z"]
    save("at 10:30.json", [case(name) for name in names])
    chosen = world(path=f"at 10:30.json:{','.join(names[1:4])}, z,")
    assert ids(chosen.default_cases()) == names[1:]
    assert ids(world(path="at 10:30.json:x,z").default_cases()) == ["x", "z"]
    with pytest.raises(BadInput, match="Unknown case 'zz'"):
        world(path="at 10:30.json:x,zz").default_cases()


def test_a_folder_keeps_each_case_with_its_set_and_criteria(tmp_path):
    save("shop/a.evalset.json", [case("same"), case("one")], "first")
    save("shop/deep/b.test.json", [case("same", "Hi")], "second")
    save("shop/new.evalset.json", [])
    save("shop/.venv/c.evalset.json", [case("hidden")])
    Path("shop/stock.csv").write_text("sku,price\n")
    criteria = tmp_path / "shop/deep/test_config.json"
    criteria.write_text("{}")
    shop = world(path="shop")
    cases = shop.default_cases()
    assert ids(cases) == ["a.evalset.json/same", "one", "deep/b.test.json/same"]
    assert [shop.criteria_file(each) for each in cases] == [None, None, criteria]
    assert shop.criteria_files() == [None, criteria]
    assert world(path="shop/deep").criteria_file(case("harvested")) == criteria


def test_chosen_criteria_win_and_must_exist(tmp_path):
    path = save("a.json", [case("a")])
    Path("test_config.json").write_text("{}")
    with pytest.raises(BadInput, match=r"no criteria file at .*mine\.json"):
        world(path=path, criteria="mine.json").criteria_files()
    Path("mine.json").write_text("{}")
    assert world(path=path, criteria="mine.json").criteria_file(case("a")) == tmp_path / "mine.json"


def test_no_cases_is_bad_input():
    Path("empty").mkdir()
    with pytest.raises(BadInput, match="has no file that ends in"):
        world(path="empty").default_cases()
    with pytest.raises(BadInput, match="has no cases"):
        world(path=save("a.json", [])).default_cases()


def test_new_cases_move_no_old_one_to_another_split():
    before = world(path=save("a.json", many("c", 40)))
    after = world(path=save("b.json", many("c", 80)[::-1]))
    dealt = [each for split in SPLITS for each in ids(before.cases(split))]
    assert sorted(dealt) == sorted(ids(many("c", 40)))
    for split in SPLITS:
        assert set(ids(before.cases(split))) < set(ids(after.cases(split)))


def test_cases_that_ask_the_same_share_a_split():
    twins = [case(f"twin{n}", "Hi") for n in range(10)]
    dealt = world(path=save("a.json", many("c", 40) + twins))
    assert sorted(sum(each in twins for each in dealt.cases(s)) for s in SPLITS) == [0, 0, 10]


def test_declared_splits_are_taken_as_given():
    given = world(**{split: save(f"{split}.json", many(split, 5)) for split in SPLITS})
    assert given.declares_splits
    assert given.cases("val") == many("val", 5)
    assert len(given.default_cases()) == 15
    with pytest.raises(BadInput, match=r"Set world\.val"):
        world(test="test.json").cases("val")


def test_the_path_fills_the_splits_that_are_not_declared():
    mixed = world(path=save("a.json", many("c", 30)), test="a.json:c0,c1,c2,c3,c4")
    assert mixed.cases("test") == many("c", 5)
    assert len(mixed.cases("train") + mixed.cases("val")) == 25


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (case("a0", "Other"), "the id 'a0' is in both train and test"),
        (case("copy", " tell me  ABOUT a0"), "'a0' in train and 'copy' in test ask the same"),
    ],
)
def test_overlapping_splits_are_refused(extra, message):
    leaky = world(train=save("a.json", many("a", 5)), test=save("b.json", [*many("b", 5), extra]))
    with pytest.raises(BadInput, match=message):
        leaky.cases("train")


def test_a_small_test_split_is_refused_before_a_loop_reads_train():
    small = world(train=save("a.json", many("a", 9)), test=save("b.json", many("b", 4)))
    with pytest.raises(BadInput, match="test has 4 and needs 5"):
        small.cases("train")
    assert len(small.default_cases()) == 13


def test_a_tag_keeps_a_case_in_a_split_but_cannot_seal_one_that_was_trained_on(tmp_path):
    rows = (f"c{n},Question {n},split:{'val' if n else 'test'}" for n in range(20))
    (table := tmp_path / "cases.csv").write_text("\n".join(["id,prompt,tags", *rows]))
    fresh, used = (Evalset(Evalset.Options(path=table)) for _ in range(2))
    used.recall_splits = lambda cases: {case.question: "train" for case in cases}

    assert [split for _, split in fresh.locate_cases().values()] == ["test"] + ["val"] * 19
    assert [split for _, split in used.locate_cases().values()] == ["train"] + ["val"] * 19


def test_a_column_of_splits_is_followed_unless_a_tag_differs(tmp_path):
    names = {"Train": "train", "validation": "val", "test": "test"}
    rows = [f"{name}{n},Question {name} {n},{name}," for name in names for n in range(6)]
    rows.append("moved,Another question,test,split:train")
    (table := tmp_path / "cases.csv").write_text("\n".join(["id,prompt,Split,tags", *rows]))

    dealt = [split for _, split in world(path=table).locate_cases().values()]

    assert dealt == [*(split for split in names.values() for _ in range(6)), "train"]
