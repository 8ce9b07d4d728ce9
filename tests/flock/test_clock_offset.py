import numpy as np
import pytest

from sheepmm.flock.clock_offset import estimate_offset


def queue(seed, count, gap=20):
    """Visits one after another, and a read in each, in whole seconds."""
    rng = np.random.default_rng(seed)
    lengths, gaps = rng.uniform(3, 30, count), 3 + rng.exponential(gap, count)
    finishes = 1.8e9 + np.cumsum(lengths + gaps)
    return np.stack([finishes - lengths, finishes], 1), np.floor(finishes - lengths * rng.random(count))


@pytest.mark.parametrize("offset", [7, -95, 3600 + 42, -8 * 3600])
@pytest.mark.parametrize(("count", "gap"), [(20, 60), (300, 20), (300, 2)])
def test_the_offset_is_found_among_stray_reads_and_unread_visits(offset, count, gap):
    visits, reads = queue(count, count, gap)
    strays = np.random.default_rng(0).uniform(reads[0], reads[-1], count // 10)
    found = estimate_offset(np.sort([*reads[count // 10 :], *strays]) + offset, visits)
    assert found.seconds == pytest.approx(offset, abs=1.5)
    assert found.doubt <= 2


@pytest.mark.parametrize("count", [1, 3, 100])
def test_clocks_that_agree_are_left_alone(count):
    visits, reads = queue(0, count)
    assert estimate_offset(reads, visits) == (0, 0)


@pytest.mark.parametrize("seed", range(10))
def test_another_days_log_gives_no_offset(seed):
    assert estimate_offset(queue(seed, 150)[1], queue(seed + 100, 150)[0]) is None


def test_two_offsets_that_fit_equally_give_none():
    visits = 1.8e9 + np.array([[start, start + 5] for start in range(0, 600, 100)])
    assert estimate_offset(visits[:4, 0] + 5000, visits) is None


@pytest.mark.parametrize("count", [3, 5, 8])
def test_a_few_unrelated_reads_give_no_offset(count):
    for seed in range(8):
        assert estimate_offset(queue(seed, count, 15)[1] + 3600, queue(seed + 100, 10, 15)[0]) is None
