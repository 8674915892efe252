"""`grader build`: stubs and recorded cases, regenerated only where their inputs changed."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from grader.authoring.ban_validation import validate_bans
from grader.authoring.check_validation import validate_checks, validate_collection
from grader.authoring.recorder import Recorder
from grader.authoring.stubs import make_stubs, write_stubs
from grader.diagnosis.known_mistakes import trace_failure
from grader.errors import GraderError
from grader.grading.judge import suppress_output
from grader.grading.plan import GradingPlan
from grader.model.course import Course
from grader.model.result import sum_points
from grader.submission.answers import refresh_form
from grader.testing import recordings
from grader.testing.cache_keys import CacheKeys
from grader.testing.case_runner import CaseRunner
from grader.testing.collection import Check, CheckCollection, get_item_id
from grader.testing.live_workers import LiveWorkers
from grader.testing.recordings import DOCTESTS, MistakeSignature, RecordedSuite, Recording
from grader.testing.staleness import hash_ordinary_files, is_reproducible
from grader.testing.variants import find_variants
from grader.util.files import compute_digest
from grader.util.process_pool import map_unordered
lazy from grader.authoring.notebook_recorder import NotebookRecorder
lazy from grader.authoring.notebook_release import extract_given_code, write_manual_questions
lazy from grader.authoring.suite_recorder import SuiteRecorder
lazy from grader.notebooks.source import read_source_notebook

PUBLIC_SEED = "public"


@dataclass
class BuildResult:
    """What was built for one exercise."""

    exercise: str
    check_count: int
    recorded_count: int  # Checks that were recorded again.
    case_count: int
    mistake_count: int
    stub_written: bool
    left_out: list[str]  # The tests that are skipped or expected to fail.
    notes: list[str] = field(default_factory=list)  # What a notebook has that is not carried over.


def build(
    course: Course, exercises: Sequence[str] | None, jobs: int | None, seed: str | None = None
) -> Iterator[BuildResult]:
    """Build `exercises` (default: all) of `course` in up to `jobs` processes.

    Without `seed`, write the stubs and public cases. With it, write the private cases.
    """
    build_exercise = functools.partial(_build_exercise, seed=seed)
    start_workers = functools.partial(_start_workers, course)
    yield from map_unordered(
        start_workers, build_exercise, course.select_exercises(exercises), jobs
    )
    if seed is None:
        for name in filter(course.is_notebook, course.select_exercises(exercises)):
            write_manual_questions(course, name)
        refresh_form(course)


def _start_workers(course: Course) -> contextlib.closing[LiveWorkers]:
    return contextlib.closing(LiveWorkers(course))


def _build_exercise(workers: LiveWorkers, exercise: str, *, seed: str | None) -> BuildResult:
    course, private = workers.course, seed is not None
    path, seed = course.get_cases_path(exercise, private=private), seed or PUBLIC_SEED
    keys = CacheKeys(course)
    stubs = make_stubs(course, exercise)
    suite = RecordedSuite(keys.hash_reference(exercise), compute_digest("seed", seed), {})
    suite.mistakes_key = keys.hash_mistakes(exercise)
    try:
        previous = recordings.load_suite(path)
    except recordings.UnusableRecordingError:
        previous = RecordedSuite("", "", {})
    is_same = (previous.reference_key, previous.seed_key) == (suite.reference_key, suite.seed_key)
    if course.is_notebook(exercise):
        return _build_notebook(workers, exercise, suite, previous, stubs, private=private)
    reusable = previous.recordings if is_same else {}
    recorded: set[Check] = set()
    with (
        contextlib.closing(CheckCollection(course, [exercise], hidden=True)) as collection,
        suppress_output(),
    ):
        checks = [check for check in collection.checks if private or not check.hidden]
        if not private:
            validate_collection(course, collection)
        workers.set_submission(workers.solutions)
        for check in checks:
            cache_key = keys.hash_check(check.items[0].path, check.name)
            if all(
                (recording := reusable.get(get_item_id(item)))
                and recording.cache_key == cache_key
                and (not previous.is_legacy or is_reproducible(workers, collection, item, previous))
                for item in check.items
            ):
                suite.recordings |= {key: reusable[key] for key in map(get_item_id, check.items)}
                continue
            if check.hidden:
                validate_checks(course, [check])
            suite.recordings |= Recorder(workers, collection, seed).record_check(check, cache_key)
            recorded.add(check)
        record_files = functools.partial(
            _record_ordinary_files, workers, collection, exercise, keys, seed
        )
        ordinary = record_files(reusable, private=private)
        suite.recordings = _merge_recordings([suite.recordings, *ordinary])
        checks = collection.list_checks(exercise, suite.recordings)
        recorded |= {
            c
            for c in checks
            if not c.items and reusable.get(c.file) is not suite.recordings[c.file]
        }
        if not private:
            suite.hidden_points = _sum_hidden_points(course, collection, exercise, record_files)
        if not (checks or suite.hidden_points or course.settings.tests.files.get(exercise) == ()):
            raise GraderError(f"{exercise} has no checks, or all are skipped. Add one.")
        for check in checks:
            validate_bans(workers, check, suite, "\n".join(stubs.values()))
        is_same &= suite.recordings == reusable and suite.mistakes_key == previous.mistakes_key
        suite.signatures = previous.signatures
        if previous.is_legacy or not is_same:  # Legacy signatures depend on older tolerances.
            suite.signatures = _record_signatures(workers, collection, checks, suite)
    written = private or write_stubs(course, stubs, previous.get_stubs(exercise))
    suite.stub, suite.package_stubs = previous.stub, previous.package_stubs
    if written and not private:
        suite.stub = next(iter(stubs.values()))
        suite.package_stubs = stubs if workers.interfaces[exercise].is_package else {}
    suite.is_legacy = previous.is_legacy  # Alone, this is no reason to rewrite the file.
    interface = workers.interfaces[exercise]
    if suite != previous or recordings.load_interface(course, exercise) != interface:
        suite.is_legacy = False
        recordings.save_suite(path, interface, suite)
    count = sum(len(recording.cases) for recording in suite.recordings.values())
    tests = _list_tests(suite.recordings)
    left_out = [
        item_id for test in tests for item_id in test.item_ids if item_id not in suite.recordings
    ]
    counts = len(checks), len(recorded), count, len(suite.signatures)
    return BuildResult(exercise, *counts, written, left_out)


def _build_notebook(
    workers: LiveWorkers,
    exercise: str,
    suite: RecordedSuite,
    previous: RecordedSuite,
    stubs: dict[str, str],
    *,
    private: bool,
) -> BuildResult:
    """Complete and save `suite`. The hidden tests are always run, but only `private` has them."""
    course, interface = workers.course, workers.interfaces[exercise]
    notebook = read_source_notebook(course.get_solution_path(exercise))
    if variants := [*find_variants(course, kind, exercise) for kind in ("mistakes", "styles")]:
        raise GraderError(f"A notebook exercise takes no variants. Remove {variants[0].label}.")
    notes = list(notebook.notes)
    suite.seed_key = "hidden" if private else PUBLIC_SEED  # No test depends on the secret seed.
    is_current = (previous.reference_key, previous.seed_key) == (
        suite.reference_key,
        suite.seed_key,
    )
    suite.recordings, suite.hidden_points = previous.recordings, previous.hidden_points
    if not is_current:
        collection = CheckCollection(course, [exercise], hidden=False)
        with contextlib.closing(collection), suppress_output():
            workers.set_submission(workers.solutions)
            key = CacheKeys(course).hash_support_files()
            recorder = NotebookRecorder(workers, collection.suite_context, exercise, notebook, key)
            public, hidden = recorder.record_tests()
        notes += recorder.notes
        suite.recordings = public | hidden if private else public
        suite.hidden_points = 0 if private else sum_points(t.points for t in _list_tests(hidden))
    written = private or write_stubs(course, stubs, previous.get_stubs(exercise))
    if not private:
        suite.stub = extract_given_code(notebook)
        suite.package_stubs = (
            stubs if written or not previous.package_stubs else previous.package_stubs
        )
    suite.is_legacy, path = False, course.get_cases_path(exercise, private=private)
    if suite != previous or recordings.load_interface(course, exercise) != interface:
        recordings.save_suite(path, interface, suite)
    count, prefix = len(_list_tests(suite.recordings)), f"{exercise}::"
    skipped = [
        n.removeprefix(prefix) for n in course.settings.tests.skipped if n.startswith(prefix)
    ]
    recorded_count = 0 if is_current else count
    return BuildResult(
        exercise, count, recorded_count, count, 0, written, skipped, [*dict.fromkeys(notes)]
    )


def _list_tests(by_id: dict[str, Recording]) -> list[recordings.RecordedTest]:
    return [*r.test_file.tests for r in by_id.values() if r.test_file]


def _record_ordinary_files(
    workers: LiveWorkers,
    collection: CheckCollection,
    exercise: str,
    keys: CacheKeys,
    seed: str,
    reusable: dict[str, Recording],
    *,
    private: bool,
) -> Iterator[dict[str, Recording]]:
    """Yield the recordings of each ordinary file of `exercise`, from `reusable` if current."""
    course = workers.course
    for file, key in hash_ordinary_files(
        course, collection, exercise, keys, private=private
    ).items():
        recorder = SuiteRecorder(workers, collection.suite_context, exercise, seed, private)
        if (whole := reusable.get(file)) and whole.test_file and whole.cache_key == key:
            ids = [file, *(*test.item_ids for test in whole.test_file.tests)]
            yield {item_id: reusable[item_id] for item_id in ids if item_id in reusable}
        elif file == DOCTESTS:
            yield recorder.record_doctests(key)
        else:
            yield recorder.record_file(course.root / file, key)


def _merge_recordings(groups: list[dict[str, Recording]]) -> dict[str, Recording]:
    merged: dict[str, Recording] = {}
    for group in groups:
        for name in merged.keys() & group.keys():
            raise GraderError(f"{name} is the name of a test in two files. Rename one of them.")
        merged |= group
    return merged


def _sum_hidden_points(
    course: Course,
    collection: CheckCollection,
    exercise: str,
    record_files: Callable[..., Iterator[dict[str, Recording]]],
) -> float:
    """Return the points of the hidden checks. Ordinary tests must run to be counted."""
    checks = collection.checks
    if course.settings.tests.hidden or {*course.list_hidden_files(exercise)} & {
        *collection.ordinary_files
    }:
        recordings = _merge_recordings([*record_files({}, private=True)])
        checks = checks + collection.list_checks(exercise, recordings)
    return sum_points(check.points for check in checks if check.hidden)


def _record_signatures(
    workers: LiveWorkers, collection: CheckCollection, checks: list[Check], suite: RecordedSuite
) -> list[MistakeSignature]:
    """Record how each known mistake behaves on the first function whose checks it fails."""
    if not checks:
        return []
    exercise = checks[0].exercise
    functions = GradingPlan(workers.graded_names, checks, {exercise: suite}).functions
    function_order = dict.fromkeys([*workers.graded_names[exercise], *functions.values()])
    seconds = workers.course.settings.limits.seconds
    signatures = []
    for mistake in find_variants(workers.course, "mistakes", exercise):
        hint = mistake.hint
        workers.set_submission(mistake.apply_to(workers.solutions))
        runner = CaseRunner(
            collection, workers.interfaces, workers.student, seconds, lambda _: workers.reference
        )
        for function in function_order:
            failures = {
                check: failure
                for check in checks
                if functions[check] == function
                and (failure := runner.find_first_failure(check, suite.recordings))
            }
            if failures:
                traces = {
                    check.name: trace_failure(runner, check, suite.recordings, failure)
                    for check, failure in failures.items()
                }
                signatures.append(MistakeSignature(mistake.name, hint, function, traces))
                break
    return signatures
