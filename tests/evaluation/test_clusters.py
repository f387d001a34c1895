import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from cochlearn.evaluation.clusters import compare_pictures, find_regions

SPEAKERS, WORDS = np.divmod(np.arange(12 * 16), 16)
GROUPS = {"speaker": SPEAKERS, "word": WORDS}
LABELS = {"token": (SPEAKERS + WORDS) % 2, "word": WORDS % 2, "speaker": SPEAKERS % 2}


def fields(rng, count):
    return 3 * gaussian_filter(rng.normal(size=(count, 8, 10)), (0, 1, 1))


def pictures(rng):
    return fields(rng, len(WORDS)) + fields(rng, 12)[SPEAKERS] + fields(rng, 16)[WORDS]


@pytest.mark.parametrize("level", LABELS)
def test_a_region_is_found_where_it_is(level):
    values, y = pictures(np.random.default_rng(0)), LABELS[level]
    values[y == 1, 2:5, 4:9] -= 6
    (found,) = compare_pictures(values, y, GROUPS)
    (region,) = find_regions(found.difference, found.p, 0.025)
    assert region.core[2:5, 4:9].all() and region.core.sum() == 15
    assert found.difference[region.core].mean() == pytest.approx(-6, abs=1)


@pytest.mark.parametrize("level", LABELS)
def test_speakers_and_words_that_differ_make_no_region(level):
    reported = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        own_ways = fields(rng, 12)[SPEAKERS] * (LABELS[level] - 0.5)[:, None, None]
        reported.append(
            compare_pictures(pictures(rng) + own_ways, LABELS[level], GROUPS, seed)[0].p.min() <= 0.05
        )
    assert sum(reported) <= 7


def test_of_several_classes_only_the_pairs_that_differ_have_regions():
    values, y = pictures(np.random.default_rng(1)), (SPEAKERS + WORDS) % 3
    values[y == 2, :3, :4] += 3
    found = compare_pictures(values, y, GROUPS)
    assert [(each.first, each.second) for each in found if each.p.min() <= 0.025] == [(0, 2), (1, 2)]
