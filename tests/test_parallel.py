import random
import time

import pytest

from sheepmm.errors import SheepError
from sheepmm.parallel import each, in_order


@pytest.mark.parametrize("seed", range(8))
def test_results_keep_their_order_and_few_items_are_taken_early(seed):
    rng, taken = random.Random(seed), []
    workers, ahead, pauses = rng.randint(1, 4), rng.randint(0, 6), [rng.random() / 1000 for _ in range(30)]

    def work(number):
        time.sleep(pauses[number])
        return number

    items = (taken.append(number) or number for number in range(30))
    for place, result in enumerate(in_order(work, items, workers, ahead)):
        assert result == place and len(taken) <= place + 1 + ahead
    assert place == 29


def test_work_under_way_is_delivered_before_the_sources_error():
    def damaged():
        yield from "ab"
        raise SheepError("cut off")

    results = []
    with pytest.raises(SheepError, match="cut off"):
        results += in_order(str.upper, damaged(), 2, 4)
    assert results == ["A", "B"]


@pytest.mark.parametrize("count", [0, 1, 7, 300])
def test_each_puts_an_error_in_its_items_place(count):
    def work(number):
        if number % 5 == 1:
            raise SheepError(f"bad {number}")
        return number

    assert list(map(str, each(work, range(count)))) == [f"bad {n}" if n % 5 == 1 else str(n) for n in range(count)]
