"""A beam search over edits. It is bounded by counts of candidates, so its results repeat."""

import itertools
import math
import time

from grader.diagnosis.localization.candidates import Candidate, Change, EditScope
from grader.diagnosis.localization.evaluation import Evaluator
from grader.rpc.protocol import CaseTrace

_BEAM_WIDTHS = (1, 4, 3)  # The candidates that get a first, a second and a third edit.
_MAX_EDITS_PER_CANDIDATE = 1500
_MAX_SCREENED = 5000  # Weighted by the steps that a case takes.
_MAX_CONFIRMATIONS = 700
_MAX_TERMINATIONS = 4  # Of candidates that exceed a limit.
_MAX_SECONDS = 8.0  # Only code whose single calls are slow gets this far.
_BATCH_SIZE = 100


class RepairSearch:
    """Searches the edits of `scope` for candidates that `evaluator` confirms."""

    def __init__(self, scope: EditScope, evaluator: Evaluator) -> None:
        self._scope, self._evaluator = scope, evaluator
        self._seen = {tuple(scope.root.texts)}
        self._screened_count = self._confirmation_count = 0
        self._deadline = time.monotonic() + _MAX_SECONDS

    def find_repairs(self) -> list[Candidate]:
        """Return the cheapest repairs with the fewest edits, one for each last line edited."""
        root, improved = self._scope.root, [self._scope.root]
        for width in _BEAM_WIDTHS:
            if improved != [root]:  # The screening cases have changed since they were measured.
                self._evaluator.trace_candidate(root)
                improved = self._evaluator.screen_candidates(improved, root.distance)
            parents, improved = _select_beam(improved, width), []
            for parent in parents:
                if repairs := self._expand_candidate(parent, improved):
                    return repairs
            if not improved:
                break
        return []

    def _is_exhausted(self) -> bool:
        return (
            self._screened_count >= _MAX_SCREENED
            or self._confirmation_count >= _MAX_CONFIRMATIONS
            or self._evaluator.termination_count >= _MAX_TERMINATIONS
            or time.monotonic() > self._deadline
        )

    def _expand_candidate(self, parent: Candidate, improved: list[Candidate]) -> list[Candidate]:
        """Return the repairs one edit from `parent`. Add other progress to `improved`."""
        if self._is_exhausted():
            return []
        changes = self._rank_changes(parent, self._evaluator.trace_candidate(parent))
        for _, group in itertools.groupby(changes, lambda change: change.edit.cost):
            repairs: dict[tuple[int, int], Candidate] = {}
            for batch in itertools.batched(group, _BATCH_SIZE, strict=False):
                if self._is_exhausted():
                    break
                self._try_changes(parent, batch, repairs, improved)
            if repairs:
                return list(repairs.values())
        return []

    def _try_changes(
        self,
        parent: Candidate,
        changes: tuple[Change, ...],
        repairs: dict[tuple[int, int], Candidate],
        improved: list[Candidate],
    ) -> None:
        evaluator, candidates = self._evaluator, []
        for candidate in map(parent.derive, changes):
            if (key := tuple(candidate.texts)) not in self._seen:
                self._seen.add(key)
                candidates.append(candidate)
        self._screened_count += len(candidates) * evaluator.candidate_weight
        revision = evaluator.revision
        closer = evaluator.screen_candidates(candidates, parent.distance)
        improved += [candidate for candidate in closer if candidate.distance]
        matching = [candidate for candidate in closer if not candidate.distance]
        while matching and not self._is_exhausted():
            candidate = matching.pop(0)
            assert candidate.change
            if candidate.change[:2] in repairs:
                continue
            self._confirmation_count += 1
            if evaluator.confirm_candidate(candidate):
                repairs[candidate.change[:2]] = candidate
                continue
            improved += [candidate] if candidate.progress > parent.progress else []
            if matching and evaluator.revision != revision:
                revision, refuted = evaluator.revision, matching
                matching = evaluator.screen_candidates(matching, 0)
                improved += [c for c in refuted if c not in matching and parent.distance]
        if evaluator.revision != revision:
            evaluator.trace_candidate(parent)

    def _rank_changes(self, parent: Candidate, traces: list[CaseTrace]) -> list[Change]:
        """Order edits by cost, then by how specific their line is to the failing cases (Ochiai)."""
        failing = [set(trace.lines) for trace in traces if trace.distance]
        passing = [set(trace.lines) for trace in traces if not trace.distance]
        scores = {}
        for key in {key for lines in failing for key in lines}:
            count = sum(key in lines for lines in failing)
            scores[key] = count / math.sqrt(count + sum(key in lines for lines in passing))
        ends = [trace.lines[0] for trace in traces if trace.distance and trace.lines]
        changes = []
        for index, edit in self._scope.iter_edits(parent):
            own_ends = (line for other, line in ends if other == index)
            start_line = parent.texts[index].encode().count(b"\n", 0, edit.start) + 1
            line = edit.line or next(own_ends, start_line)
            # A change within a line that no failing case executes cannot repair them.
            is_inert = scores and (index, line) not in scores and "\n" not in edit.replacement
            is_definition = parent.texts[index].startswith(("def", "class", "@")) and line > 1
            if not (is_inert and is_definition):
                changes.append(Change(index, line, edit))
        changes.sort(key=lambda change: (change.edit.cost, -scores.get(change[:2], 0)))
        return changes[:_MAX_EDITS_PER_CANDIDATE]


def _select_beam(candidates: list[Candidate], width: int) -> list[Candidate]:
    """Return the best `width` of `candidates`, omitting those that seem to be equivalent."""
    beam: dict[object, Candidate] = {}
    for c in sorted(
        candidates, key=lambda c: (round(c.distance, 3), [-n for n in c.progress], c.cost)
    ):
        beam.setdefault((c.change and c.change[:2], round(c.distance, 3)), c)
    return list(beam.values())[:width]
