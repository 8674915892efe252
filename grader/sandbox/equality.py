"""Detecting a class whose `==` is always true.

`==` between the student's objects is under test, so the worker answers it. Pairs of objects that
the reference finds unequal are therefore compared too.
"""

import contextlib
import itertools
from collections import defaultdict
from typing import Any

from grader.rpc.proxies import get_state
from grader.sandbox.errors import CheckAborted

_MAX_PAIRS = 4  # For each class.
_MAX_COMPARISONS = 20  # That are logged for each scope, and searched for each class.

type Pair = tuple[str, str]


class EqualityLog:
    """The operands of forwarded comparisons, under keys that are equal for all submissions."""

    def __init__(self) -> None:
        self._left: dict[str, Any] = {}
        self._right: dict[str, Any] = {}
        # By class, the scopes in which the worker called one of its instances equal to something.
        self._true_scopes: dict[type, dict[str, Any]] = defaultdict(dict)
        self._discerning_classes: set[type] = set()  # Their `==` has been false in a test.
        self._is_probing = False
        self.start_scope("")

    def start_scope(self, scope: str) -> None:
        """Log the following comparisons under `scope`, which names a case or a test."""
        self._scope, self._count = scope, 0

    def add_comparison(self, left: Any, right: Any, *, is_equal: bool, is_negated: bool) -> None:
        """Log that the worker compared the proxy `left` with `right`, by `!=` if `is_negated`."""
        if self._count < _MAX_COMPARISONS and not self._is_probing:
            self._count += 1
            key = f"{self._scope} {self._count}"
            self._left[key], self._right[key] = left, right
        if is_equal and not self._is_probing:
            self._true_scopes[type(left)][self._scope] = left
        elif not (is_negated or self._is_probing):
            self._discerning_classes.add(type(left))

    def find_unequal_pairs(self) -> list[Pair]:
        """Return, for each class, some unequal pairs of a left operand and a right operand."""
        pairs: list[Pair] = []
        for kind in self._true_scopes:
            keys = [key for key, left in self._left.items() if type(left) is kind]
            candidates = itertools.product(keys[:_MAX_COMPARISONS], keys[:_MAX_COMPARISONS])
            unequal = (pair for pair in candidates if self._compare_pair(pair) is False)
            pairs += itertools.islice(unequal, _MAX_PAIRS)
        return pairs

    def find_forgeries(self, unequal_pairs: list[Pair]) -> dict[str, CheckAborted]:
        """Return an error for each scope that relied on a class whose `==` tells nothing apart.

        That is one for which `unequal_pairs` all compare equal or, without any, an unrelated value.
        """
        errors: dict[str, CheckAborted] = {}
        for kind, scopes in self._true_scopes.items():
            if kind in self._discerning_classes:
                continue
            pairs = (pair for pair in unequal_pairs if type(self._left.get(pair[0])) is kind)
            outcomes = (o for o in map(self._compare_pair, pairs) if o is not None)
            first = next(outcomes, None)
            if all(outcomes) if first else first is None and _equals_anything(*scopes.values()):
                reason = f"`==` on {kind.__name__} is also true for values that differ."
                errors |= dict.fromkeys(scopes, CheckAborted("failed", reason))
        return errors

    def _compare_pair(self, pair: Pair) -> bool | None:
        self._is_probing = True
        try:
            return bool(self._left[pair[0]] == self._right[pair[1]])
        except Exception, SystemExit, CheckAborted:
            return None
        finally:
            self._is_probing = False


def _equals_anything(proxy: Any, *_: Any) -> bool:
    state = get_state(proxy)
    with contextlib.suppress(Exception, SystemExit, CheckAborted):
        return bool(state and state.owner.request("eq", None, "eq", (proxy, "an unrelated value")))
    return False
