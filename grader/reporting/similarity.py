"""Finding submissions that share uncommon code. A match never affects a score."""

import re
from array import array
from collections.abc import Iterable
from itertools import chain, starmap
from typing import NamedTuple

import numpy as np
from copydetect.utils import filter_code, hashed_kgrams
from numpy.typing import NDArray

from grader.model.submission import Submission

_KGRAM_LENGTH = 25  # Characters per hash, after removing names, comments and whitespace.
_MIN_SHARED = 60  # Shared hashes, about a few lines. Fewer occur by chance.
_MIN_OVERLAP = 0.6
_MAX_VERSIONS = 10  # Code that occurs in more versions than this is a common idiom.
_MAX_CODE_LENGTH = 50_000  # Characters that are compared, per exercise and student.
_DEFINITION = re.compile(r"^(?:def|class) +(\w+).*(?:\n(?:[ \t)#].*)?$)*", re.MULTILINE)
# Deleting the stub's docstrings must not make a copy look different.
_DOCSTRING = re.compile(r'^[ \t]+"""[^"]*"""', re.MULTILINE)

type _Hashes = NDArray[np.int64]


class SimilarityMatch(NamedTuple):
    """Students (`owners`) whose code for `exercise` is similar."""

    exercise: str
    owners: list[int]
    overlap: float  # The shared fraction of the smaller version's uncommon code.
    shared_count: int  # Hashes.
    identical: bool  # Apart from names, comments and whitespace.


class SimilarityIndex:
    """An index of hashed code, by exercise."""

    def __init__(self, graded_names: dict[str, list[str]], stubs: dict[str, str]) -> None:
        """Compare the exercises in `stubs`. `graded_names` lists each exercise's definitions."""
        self._exercise_by_name = {name: e for e, names in graded_names.items() for name in names}
        self._stubs = {exercise: _hash_code(stub) for exercise, stub in stubs.items()}
        self._versions: dict[str, dict[bytes, array[int]]] = {exercise: {} for exercise in stubs}

    def add_submission(self, owner: int, submission: Submission) -> None:
        """Index `submission` under the student index `owner`."""
        for exercise in self._versions.keys() & submission.exercises.keys():
            code = self._extract_code(exercise, submission)[:_MAX_CODE_LENGTH]
            hashes = np.setdiff1d(_hash_code(code), self._stubs[exercise], assume_unique=True)
            self._versions[exercise].setdefault(hashes.tobytes(), array("I")).append(owner)

    def find_matches(self) -> list[SimilarityMatch]:
        """Return the matches, strongest first."""
        matches = chain.from_iterable(starmap(_find_matches, self._versions.items()))
        return sorted(matches, key=lambda m: (-m.overlap * m.shared_count, m.owners))

    def _extract_code(self, exercise: str, submission: Submission) -> str:
        """Return the exercise's definitions. A helper belongs to the next graded definition."""
        program = submission.programs[submission.exercises[exercise]]
        blocks = [match for cell in program.cells for match in _DEFINITION.finditer(cell.text)]
        exercises = [self._exercise_by_name.get(block[1]) for block in blocks]
        current, selected = next(filter(None, reversed(exercises)), None), []
        for block, declared in zip(reversed(blocks), reversed(exercises), strict=True):
            if (current := declared or current) == exercise:
                selected.append(block[0])
        return "\n".join(reversed(selected))


def _hash_code(code: str) -> _Hashes:
    filtered, _ = filter_code(_DOCSTRING.sub("", code), "", language="python")
    return np.unique(hashed_kgrams(filtered, _KGRAM_LENGTH).astype(np.int64))


def _find_matches(exercise: str, versions: dict[bytes, array[int]]) -> list[SimilarityMatch]:
    if not versions:
        return []
    owners = [list(group) for group in versions.values()]
    student_count = sum(map(len, owners))
    max_versions = min(_MAX_VERSIONS, max(3, student_count // 4))
    hashes, ids = _filter_uncommon(versions, max_versions)
    sizes = np.bincount(ids, minlength=len(owners))
    matches = [
        SimilarityMatch(exercise, group, 1, int(size), identical=True)
        for group, size in zip(owners, sizes, strict=True)
        if len(group) > 1 and size >= _MIN_SHARED
    ]
    # After sorting, equal hashes are fewer than `max_versions` positions apart. Comparing at each
    # offset avoids comparing all pairs of versions, so the time is linear in the class size.
    pairs = [
        (ids[:-offset] * len(owners) + ids[offset:])[hashes[:-offset] == hashes[offset:]]
        for offset in range(1, max_versions)
    ]
    codes, counts = np.unique(np.concatenate(pairs), return_counts=True)
    mask = counts >= _MIN_SHARED
    for code, shared_count in zip(codes[mask], counts[mask], strict=True):
        first, second = divmod(int(code), len(owners))
        if (overlap := float(shared_count / min(sizes[first], sizes[second]))) >= _MIN_OVERLAP:
            pair = [owners[first][0], owners[second][0]]  # Exact copies are matched above.
            matches.append(SimilarityMatch(exercise, pair, overlap, int(shared_count), False))
    return matches


def _filter_uncommon(packed: Iterable[bytes], max_versions: int) -> tuple[_Hashes, _Hashes]:
    """Return the sorted hashes that at most `max_versions` versions have, and their version ids."""
    versions = [np.frombuffer(version, np.int64) for version in packed]
    hashes = np.concatenate(versions)
    version_ids = np.repeat(np.arange(len(versions)), [len(version) for version in versions])
    order = np.argsort(hashes, kind="stable")
    counts = np.unique(hashes, return_counts=True)[1]
    kept = order[np.repeat(counts <= max_versions, counts)]
    return hashes[kept], version_ids[kept]
