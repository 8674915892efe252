"""Ordering texts so that similar ones are adjacent."""

import warnings
from collections.abc import Sequence
from typing import Any

lazy import numpy as np
lazy from sklearn.cluster import BisectingKMeans
lazy from sklearn.feature_extraction.text import TfidfVectorizer

_MAX_TEXT_LENGTH = 1500  # Characters of each text that are compared.
_MAX_CHAIN_LENGTH = 1000  # Chaining is quadratic, so more texts are clustered first.


def order_by_similarity(texts: Sequence[str]) -> list[int]:
    """Return the indexes of `texts` in an order in which each resembles the one before it."""
    if len(texts) < 3:
        return list(range(len(texts)))
    # Character n-grams need no word boundaries or stemming, and tolerate misspellings.
    vectorizer = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(3, 3), sublinear_tf=True, dtype=np.float32
    )
    vectors = vectorizer.fit_transform(text[:_MAX_TEXT_LENGTH].strip() or "-" for text in texts)
    labels = np.zeros(len(texts))
    if len(texts) > _MAX_CHAIN_LENGTH:
        cluster_count = 2 * len(texts) // _MAX_CHAIN_LENGTH
        model = BisectingKMeans(cluster_count, random_state=0, bisecting_strategy="largest_cluster")
        with warnings.catch_warnings(action="ignore"):  # About duplicate vectors.
            labels = model.fit(vectors).labels_
    order = []
    for label in np.unique(labels):
        cluster = np.flatnonzero(labels == label)
        for start in range(0, len(cluster), _MAX_CHAIN_LENGTH):
            indexes = cluster[start : start + _MAX_CHAIN_LENGTH]
            order += indexes[_chain_nearest(vectors[indexes])].tolist()
    return order


def _chain_nearest(vectors: Any) -> list[int]:
    """Start at the most typical of `vectors`, and always go to the nearest one that remains."""
    similarities = (vectors @ vectors.T).toarray()
    chain = [int(similarities.sum(axis=1).argmax())]
    while len(chain) < len(similarities):
        similarities[:, chain[-1]] = -1
        chain.append(int(similarities[chain[-1]].argmax()))
    return chain
