"""Similar answers are adjacent."""

import random
from itertools import groupby

import pytest

from grader.marking.similarity import order_by_similarity

TOPICS = [
    "the margin grows by the squared norm",
    "gradient descent follows a slope downhill",
    "权重朝着标签的方向移动",
]


@pytest.mark.parametrize("count", [0, 1, 30, 1200])
def test_answers_on_one_topic_are_adjacent(count):
    rng = random.Random(0)
    labels = [rng.randrange(len(TOPICS)) for _ in range(count)]
    order = order_by_similarity([f"{TOPICS[label]} {index}" for index, label in enumerate(labels)])
    assert sorted(order) == list(range(count))
    assert len(list(groupby(labels[index] for index in order))) == len(set(labels))


def test_answers_without_words_are_all_kept():
    assert sorted(order_by_similarity(["", "?", " ", "[Figure]", "[Figure]"])) == list(range(5))
