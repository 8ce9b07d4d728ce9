"""Setting the default rule for one gallery.

With its own animal left out, an enrolled photo is a stranger of this farm's breed, camera and light. The limits come
from the bulk of such strangers, not from the best few, so that some wrong photos, or an animal that is enrolled under
two names, cannot move them far.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from sheepmm.flock.likeness import NEIGHBOURS, Flock, Likeness
from sheepmm.flock.matching import Rule

CLARITY = 1.66
LEAD = 1.15
"""The least of each for a name. benchmarks/identity_accuracy.py cross-validates them."""
SMALL_FLOCK, LENIENCE = 12, 0.063
"""Below this many animals a stranger has fewer to resemble, so the least clarity falls with this power of the count."""
CLARITY_MARGIN = 1.28
"""A name also needs this many times the median clarity of the gallery's own strangers."""
DISTANCE_MARGIN = 0.75
"""Under the cautious rule, a name needs this share of the distance that a quarter of the gallery's strangers reach."""
FEW, SEVERAL, MANY = 4, 8, 50
"""Fewer animals than `FEW` say nothing about the farm's strangers, and fewer than `SEVERAL` say little. `MANY` are
neighbours enough for each other."""
NEAR_BY_MODEL, NEAR_BY_GALLERY = 1.3, 2
"""References are of use within this many times the model's usual distance, or that between the nearest animals."""
STRANGERS, PHOTOS_EACH = 256, 6

Item = TypeVar("Item")


def default_rule(flock: Flock, least_clarity: float = CLARITY) -> Rule:
    """The rule that at most about one of this farm's strangers in ten should pass."""
    strangers = _own_strangers(flock) if len(flock.names) >= FEW else []
    if not _has_neighbours(flock):
        return _cautious_rule(flock, strangers)
    reached = float(np.median([stranger.clarity for stranger in strangers] or [0]))
    least_clarity *= min(1, len(flock.names) / SMALL_FLOCK) ** LENIENCE
    return Rule(clarity=max(least_clarity, CLARITY_MARGIN * reached), lead=LEAD)


def spread_evenly(items: Sequence[Item], most: int) -> list[Item]:
    """No more than `most` of the items, at even steps from the first to the last."""
    if len(items) <= most:
        return list(items)
    return [items[index] for index in np.linspace(0, len(items) - 1, most).round().astype(int)]


def _cautious_rule(flock: Flock, strangers: list[Likeness]) -> Rule:
    """Clarity overrates a face that has no close neighbours to be compared with, so similarity alone decides."""
    farthest = flock.model_distance / 2 if len(flock.names) < SEVERAL else flock.model_distance
    if strangers:
        reached = float(np.quantile([1 - stranger.similarity for stranger in strangers], 0.25))
        farthest = min(farthest, DISTANCE_MARGIN * reached)
    return Rule(similarity=1 - farthest, lead=LEAD)


def _own_strangers(flock: Flock) -> list[Likeness]:
    trials = [
        ([row], flock.rows_of[animal])
        for animal in spread_evenly(flock.names, STRANGERS)
        for row in spread_evenly(flock.rows_of[animal], PHOTOS_EACH)
    ]
    return list(flock.compare_held_out(spread_evenly(trials, STRANGERS)))


def _has_neighbours(flock: Flock) -> bool:
    """Whether this farm's faces have enough close neighbours, in the gallery itself or among the model's references."""
    if len(flock.names) >= MANY:
        return True
    if len(flock.reference_means) < NEIGHBOURS:
        return False
    to_references = np.median(np.sort(1 - flock.animal_means @ flock.reference_means.T)[:, :NEIGHBOURS])
    near = NEAR_BY_MODEL * flock.model_distance
    if len(flock.names) >= FEW:
        to_nearest_animal = np.sort(1 - flock.animal_means @ flock.animal_means.T)[:, 1]  # the first is itself
        near = max(near, NEAR_BY_GALLERY * float(np.median(to_nearest_animal)))
    return bool(to_references <= near)
