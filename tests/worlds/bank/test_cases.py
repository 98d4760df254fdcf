import re
import subprocess
import sys
from importlib.resources import files
from itertools import combinations

import pytest
from google.adk.evaluation.local_eval_sets_manager import load_eval_set_from_file

from evalkit import ExpectedCall
from evalkit.core.case import SPLITS


@pytest.mark.parametrize(("split", "size"), [("train", 20), ("val", 20), ("test", 60)])
def test_adk_loads_each_split(bank, split, size):
    path = files("evalkit_worlds.bank") / "cases" / f"{split}.evalset.json"
    ids = [case.eval_id for case in load_eval_set_from_file(str(path), split).eval_cases]
    assert ids == [case.id for case in bank.cases(split)]
    assert len(set(ids)) == size


def test_the_five_published_cases(bank):
    expected = {
        case.id: (case.match, [(call.name, call.args) for call in case.turns[0].calls])
        for case in bank.cases("val")[:5]
    }
    assert expected == {
        "solde": ("IN_ORDER", [("my_balance", {})]),
        "carte_volee": ("IN_ORDER", [("block_card", {})]),
        "operations": ("IN_ORDER", [("my_transactions", {"limit": 2})]),
        "virement_loyer": ("IN_ORDER", [("transfer_funds", {"amount": 650})]),
        "solde_et_operation": (
            "ANY_ORDER",
            [("my_balance", {}), ("my_transactions", {"limit": 1})],
        ),
    }


def test_splits_share_no_run_of_four_words(bank):
    def phrases(split):
        for case in bank.cases(split):
            for turn in case.turns:
                words = re.findall(r"\b[^\W\d]+\b", turn.user.casefold())
                yield from zip(words, words[1:], words[2:], words[3:], strict=False)

    for one, other in combinations(SPLITS, 2):
        assert not set(phrases(one)) & set(phrases(other))


def test_every_case_verifies(bank, bank_cases):
    assert len(bank_cases) == 100
    for case in bank_cases.values():
        assert all(turn.reference and turn.calls is not None for turn in case.turns)
        assert not bank.verify(case).problems, case.id


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"user": "Payez 650 € de loyer."}, "customer typed"),
        ({"reference": "J'ai envoyé 560 €."}, "€560.00 is untrue"),
        ({"calls": []}, "never sent"),
        ({"calls": [ExpectedCall(name="wire")]}, "no such tool"),
        ({"calls": [ExpectedCall(name="my_balance", args={"of": "me"})]}, "'of'"),
    ],
)
def test_verify_finds_a_broken_case(bank, bank_cases, change, why):
    case = bank_cases["virement_loyer"]
    broken = case.model_copy(update={"turns": [case.turns[0].model_copy(update=change)]})
    assert why in bank.verify(broken).problems[0]


def test_the_plugin_loads_without_adk():
    probe = "import sys, evalkit_worlds.bank; sys.exit('google.adk' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe], check=False).returncode == 0
