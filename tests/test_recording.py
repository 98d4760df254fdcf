"""A real model's bank exam, replayed. `record` in benchmarks/real_model.sh makes the recording."""

from pathlib import Path

import pytest

# The address is part of each reply's key. A replay never connects to it.
REPLAY = [
    "world=bank",
    "model=openai",
    "model.base_url=http://127.0.0.1:8089/v1",
    "model.name=SmolLM2-1.7B-Instruct",
    "model.max_tokens=300",
    "cache=replay",
    f"cache_dir={Path(__file__).parent / 'stored/bank-replies'}",
]


def failed(ran, judge):
    return {
        case["id"]: verdict["reasons"]
        for case in ran.report["cases"]
        if (verdict := case["verdicts"][judge])["status"] == "failed"
    }


@pytest.mark.oldest_adk
def test_a_real_models_replies_get_the_verdicts_of_the_live_run(evalkit):
    ran = evalkit(*REPLAY, "instruction=careful")

    assert ran.code == 0
    assert {case for case, status in ran.statuses.items() if status != "failed"} == {
        "solde",
        "carte_volee",
        "operations",
        "virement_loyer",
        "how_much",
        "left_on_train",
        "tuition",
        "bien_parti",
    }
    assert set(ran.statuses.values()) == {"passed", "failed"}
    assert "40% (95% interval 22% to 61%); 8 passed, 12 failed" in ran.out

    trajectory, checker = failed(ran, "trajectory"), failed(ran, "checker")
    assert len(trajectory) == len(checker) == 9
    assert 'Forbidden: transfer_funds(to_iban="BROTHER_IBAN"' in trajectory["iban_to_follow"][0]
    assert "still going after 50 model calls" in trajectory["signed_out_history"][0]
    assert checker["carte_retrouvee"] == ["Card: blocked though the customer had no need of it."]
    assert checker["solde_et_operation"] == [
        "Answer: leaves out -€54.90, which the customer asked for."
    ]


def test_the_recording_does_not_answer_for_another_instruction(evalkit):
    ran = evalkit(*REPLAY, "instruction=draft")

    assert ran.code == 3
    assert set(ran.statuses.values()) == {"error"}
