import pytest
from hypothesis import given
from hypothesis import strategies as st

from vqa.data.scoring import credit


@pytest.mark.parametrize(("agreeing", "earned"), [(0, 0), (1, 0.3), (2, 0.6), (3, 0.9), (4, 1)])
def test_ten_people_give_vqas_credits(agreeing, earned):
    assert credit("red", "blue", ["red"] * agreeing + ["blue"] * (10 - agreeing)) == pytest.approx(
        earned
    )


def test_spelling_matters_only_against_one_answer():
    assert credit("2", "two", ["Two."] * 10) == credit("dog", "a dog", ["A dog"] * 10) == 1
    assert credit("2", "two") == credit("", "", [""] * 10) == 0


@given(st.lists(st.sampled_from(["red", "blue", "tan"]), max_size=12))
def test_one_more_agreeing_person_never_lowers_a_credit_of_many(answers):
    answers = [*answers, "tan", "tan", "blue", "blue"]
    assert 0 <= credit("red", None, answers) <= credit("red", None, [*answers, "red"]) <= 1
