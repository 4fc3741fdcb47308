"""The first few of the random trains that `scripts/judge_engine.py` tries by the thousand."""

from dataclasses import replace

import pytest
from random_trains import judging

# Consecutive, but for those that brute force cannot settle, or takes over two seconds for.
# The last three need the estimate's margins for thin cells and for bound trains.
SEEDS = [*range(3, 19), 21, 23, 24, 25, 28, 29, 30, 32, 33, 80498, 80957, 81296]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_train_is_within_its_tolerance_and_knows_its_error(seed):
    verdict = judging.judge(seed)
    assert verdict.faults == [] and verdict.refusal == ""


def test_the_judge_sees_a_small_mistake(monkeypatch):
    answer = judging.answer
    monkeypatch.setattr(
        judging,
        "answer",
        lambda case, told: answer(replace(case, wavelength=1.005 * case.wavelength), told),
    )
    assert judging.judge(6).faults == ["outside twice its tolerance", "understates its error"]
