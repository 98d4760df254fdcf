import re
from itertools import product
from pydoc_data.topics import topics

import pytest
from google.adk.evaluation.eval_metrics import EvalMetric
from google.adk.evaluation.final_response_match_v1 import RougeEvaluator
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.stem.porter import PorterStemmer

from evalkit import Case, Exchange, Transcript, Turn
from evalkit.adk.invocations import actual_invocations, expected_invocations
from evalkit_plugins.judges.comparator import Comparator
from evalkit_plugins.judges.porter import stem

JUDGE = Comparator(Comparator.Options(), None, None)

SUFFIXES = re.findall(
    r"\w+",
    "s ss sses ies ied eed ed ing y e ll ational tional enci anci izer bli abli alli entli eli "
    "ousli ization ation ator alism iveness fulness ousness aliti iviti biliti fulli logi icate "
    "ative alize iciti ical ful ness al ance ence er ic able ible ant ement ment ent sion tion "
    "ion ou ism ate iti ous ive ize ly ally logy at bl iz",
)
ROOTS = ["", "a", "y", "d", "ow", "sk", "yy", "hop", "hopp", "fizz", "box", "geo", "relat", "r2"]
IRREGULAR = "sky skies dying lying tying news innings outings cannings howe proceed exceed succeed"


def exam(*pairs):
    case = Case(id="c", turns=[Turn(user="q", reference=reference) for reference, _ in pairs])
    return case, Transcript(turns=[Exchange(user="q", response=said) for _, said in pairs])


def test_the_stemmer_agrees_with_nltk_on_english_and_on_every_pair_of_suffixes():
    english = re.findall("[a-z0-9]+", " ".join([*topics.values(), IRREGULAR]).lower())
    words = {*english, *map("".join, product(ROOTS, ["", *SUFFIXES], SUFFIXES))}
    nltk = PorterStemmer()
    assert len(words) > 50_000
    assert [word for word in words if stem(word) != nltk.stem(word)] == []


# Few characters of many scripts, so that two texts often share words.
PIECES = [*"aZ7 _-'.\néÉßİΣςяبिक日本のカ・한กนั้ກកាကာ๑²ﬁＡｶ€🙂\u0301\u200d\u3099", "running", "Runs "]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=25).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(TEXTS, TEXTS, TEXTS), min_size=1, max_size=3))
def test_the_score_is_adks_to_the_last_digit(grade, turns):
    case, transcript = exam(*((f"{a}{both}.", f"{both}{b}") for a, both, b in turns))
    adk = RougeEvaluator(EvalMetric(metric_name="response_match_score", threshold=0.3))
    theirs = adk.evaluate_invocations(
        actual_invocations(case, transcript), expected_invocations(case)
    )
    assert grade(JUDGE, case, transcript).score == theirs.overall_score


@pytest.mark.parametrize("text", ["Table réservée à 20 h", "予約しました。", "จองโต๊ะแล้ว"])
def test_identical_answers_score_one_in_any_script(grade, text):
    assert grade(JUDGE, *exam((text, text))).score == 1


def test_the_reason_names_the_missed_words_as_written(grade):
    result = grade(
        JUDGE, *exam(("Booked tables: Tuesday, dining outside", "I book a table outside"))
    )
    assert result.reasons == ["Word overlap 0.60; missed the words: Tuesday, dining"]


def test_turns_without_a_reference_are_left_out(grade):
    assert grade(JUDGE, *exam((None, "hello"), ("yes", "yes"), ("no", "yes"))).score == 0.5
    assert JUDGE.skips(exam((None, "hello"), (" ", "hello"))[0])
    assert JUDGE.threshold == 0.3
