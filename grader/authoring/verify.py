"""`grader verify`: tests of the course itself."""

import contextlib
import copy
import functools
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from grader.analysis.interface import ReferenceSource
from grader.authoring import survivors
from grader.authoring.build import PUBLIC_SEED, build
from grader.authoring.check_validation import validate_collection
from grader.authoring.distribution import collect_student_files
from grader.authoring.leaks import find_leaks
from grader.authoring.mutants import Mutant, generate_mutants
from grader.authoring.stubs import make_stubs
from grader.authoring.survivors import passes_all_checks
from grader.errors import GraderError
from grader.grading.judge import Judge
from grader.model.course import Course
from grader.model.questions import read_questions
from grader.model.result import Result
from grader.model.submission import SourceCell, Submission
from grader.sandbox.module_proxy import observe
from grader.submission.programs import read_program
from grader.testing import recordings
from grader.testing.cache_keys import CacheKeys
from grader.testing.collection import CheckCollection
from grader.testing.live_workers import LiveWorkers, read_interfaces
from grader.testing.reference import load_reference_submission
from grader.testing.variants import Variant, find_variants, replace_source
from grader.util.files import read_text, write_new_files
from grader.util.process_pool import map_unordered

_MAX_SEARCHES = 5
_DOCTEST = """
def try_examples(names):
    import doctest
    finder, runner = doctest.DocTestFinder(), doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for name in names:
        if callable(globals()[name]):
            for test in finder.find(globals()[name], name, module=False, globs=globals()):
                runner.run(test)
"""


@dataclass
class VerificationResult:
    """The problems in one exercise, and the number of programs that were tried."""

    exercise: str
    problems: list[str] = field(default_factory=list)
    style_count: int = 0
    mistake_count: int = 0
    mutant_count: int = 0
    equivalent_count: int = 0
    notes: list[str] = field(default_factory=list)  # Findings that do not stop a release.


def verify(
    course: Course,
    exercises: Sequence[str] | None,
    jobs: int | None,
    seeds: int = 0,
    *,
    allow_survivors: bool = False,
) -> Iterator[VerificationResult]:
    """Verify `exercises` (default: all) of `course` in up to `jobs` processes.

    `seeds` is the number of further sets of cases to generate and try. With `allow_survivors`,
    the checks may accept wrong solutions other than the known mistakes.
    """
    if not course.has_solutions:
        raise GraderError("Verifying needs the instructor's course, with its solutions/.")
    read_interfaces(course)
    if problems := list(_find_unused_files(course)):
        yield VerificationResult("course", problems)
        return
    with tempfile.TemporaryDirectory(prefix="grader-") as directory:
        write_new_files(Path(directory), collect_student_files(course))
        work = functools.partial(
            _verify_exercise,
            released=Course(Path(directory)),
            seeds=seeds,
            allow_survivors=allow_survivors,
        )
        # The longest first, so that no CPU is idle at the end.
        names = sorted(
            course.select_exercises(exercises),
            key=lambda n: -course.get_cases_path(n).stat().st_size,
        )
        enter_course = functools.partial(contextlib.nullcontext, course)
        yield from map_unordered(enter_course, work, names, jobs)


def _find_unused_files(course: Course) -> Iterator[str]:
    """Yield a message for each unused file, and each exercise that was never built."""
    prefixes = {
        "solutions/*.py": "",
        "solutions/checks/test_*.py": "test_",
        "solutions/mistakes/*": "",
        "solutions/styles/*": "",
        "exercises/hints/*.toml": "",
    }
    for pattern, prefix in prefixes.items():
        for path in course.root.glob(pattern):
            name = course.find_exercise(path) or path.stem.removeprefix(prefix)
            if prefix and not course.find_exercise(path):  # A helper.
                continue
            if name not in course.exercises and not name.startswith((".", "_")):
                yield (
                    f"{path.relative_to(course.root).as_posix()} belongs to no exercise: "
                    f"there is no exercises/checks/test_{name}.py."
                )
            elif pattern.endswith("/*") and path.suffix == ".py":
                yield f"{path.name} belongs in a directory: {pattern[:-1]}{name}/NAME.py."
    for question in read_questions(course):
        if question.exercise not in course.exercises:
            yield f"The question {question.id} names the unknown exercise {question.exercise}."
    for name in course.exercises:
        try:
            recordings.load_suite(course.get_cases_path(name))
        except recordings.UnusableRecordingError as error:
            yield str(error)


def _verify_exercise(
    course: Course, exercise: str, *, released: Course, seeds: int, allow_survivors: bool
) -> VerificationResult:
    verifier = _Verifier(course, exercise, allow_survivors=allow_survivors)
    try:
        verifier.run(released, seeds)
    except GraderError as error:
        verifier.problems.append(str(error))
    return verifier.result


class _Verifier:
    def __init__(self, course: Course, exercise: str, *, allow_survivors: bool) -> None:
        self.course, self.exercise, self.allow_survivors = course, exercise, allow_survivors
        self.interface = read_interfaces(course)[exercise]
        self.is_notebook = course.is_notebook(exercise)
        paths = [] if self.is_notebook else course.list_solution_files(exercise)
        self.sources = list(map(ReferenceSource, paths))
        self.mutated_sources: dict[int, ReferenceSource] = {}  # By the id of the mutant.
        self.solutions = load_reference_submission(course)
        self.styles = find_variants(course, "styles", exercise)
        self.mistakes = find_variants(course, "mistakes", exercise)
        self.result = VerificationResult(exercise, [], len(self.styles), len(self.mistakes))
        self.problems = self.result.problems
        self.has_hidden = bool(course.list_hidden_files(exercise) or course.settings.tests.hidden)
        self.has_hidden |= self.is_notebook

    def run(self, released: Course, seeds: int) -> None:
        stubs = make_stubs(self.course, self.exercise)
        self.check_current(stubs)
        if self.problems:
            return
        files = collect_student_files(self.course)
        self.problems += find_leaks(self.course, self.exercise, files, "\n".join(stubs.values()))
        surviving = []
        for source in () if self.allow_survivors else self.sources:
            surviving += (mutants := list(generate_mutants(source, self.interface)))
            self.mutated_sources |= dict.fromkeys(map(id, mutants), source)
        self.result.mutant_count = len(surviving)
        # The released course has no solutions/.
        with Judge(released, [self.exercise]) as judge:
            self.check_stub(judge, stubs)
            if not self.check_grades(judge, "", must_catch=not self.has_hidden):
                return
            self.check_examples(judge)
            surviving = self.filter_survivors(judge, surviving)
        with self.open_judge(PUBLIC_SEED if self.has_hidden else None) as judge:
            if self.has_hidden:
                self.check_stub(judge, stubs)
                self.check_grades(judge, " with the hidden checks")
                surviving = self.filter_survivors(judge, surviving)
            self.check_coverage(judge)
            if not self.allow_survivors:
                self.report_survivors(judge, surviving)
        for index in range(1, seeds + 1):
            with self.open_judge(f"trial {index}") as judge:
                self.check_grades(judge, f" under trial seed {index}")

    @contextlib.contextmanager
    def open_judge(self, seed: str | None) -> Iterator[Judge]:
        """Yield a judge of the public cases or, with `seed`, of temporary private cases."""
        with tempfile.TemporaryDirectory(prefix="grader-") as directory:
            course = copy.copy(self.course)
            course.private_dir = Path(directory)
            if seed:
                shutil.copy(course.get_cases_path(self.exercise), directory)
                list(build(course, [self.exercise], 1, seed))
            with Judge(course, [self.exercise], private=bool(seed), preload=True) as judge:
                yield judge

    def check_current(self, stubs: dict[str, str]) -> None:
        course, name = self.course, self.exercise
        suite = recordings.load_suite(course.get_cases_path(name))
        Judge(course, [name]).close()  # Raises if the cases are stale.
        with contextlib.closing(CheckCollection(course, [name], hidden=True)) as collection:
            validate_collection(course, collection)
        if suite.mistakes_key != CacheKeys(course).hash_mistakes(name):
            self.problems.append("The known mistakes have changed. Run `grader build`.")
        if recordings.load_interface(course, name) != self.interface:
            self.problems.append("The recorded names are out of date. Run `grader build`.")
        for file, stub in stubs.items():
            path, recorded = course.exercises_dir / file, suite.get_stubs(name).get(file)
            if recorded != stub or not path.exists() or read_text(path) != stub:
                self.problems.append(
                    f"exercises/{file} is not the stub that its solution gives. Run `grader "
                    "build`; if someone has worked in the stub, move it away first."
                )

    def check_stub(self, judge: Judge, stubs: dict[str, str]) -> None:
        submission = self.solutions
        for file, stub in stubs.items():
            if self.is_notebook:
                programs = submission.programs | {file: read_program(file, stub.encode())}
                submission = copy.replace(submission, programs=programs)
                continue
            submission = replace_source(submission, file, stub)
        for check, result in zip(judge.checks, judge.grade(submission).checks, strict=True):
            note = f"The blank notebook passes {check.name}, and earns points."
            if self.is_notebook:  # It did under the tool that it was written for, too.
                self.result.notes += (
                    [note] if result.score and note not in self.result.notes else []
                )
            elif result.score and (check.items or not self.allow_survivors):
                self.problems.append(f"The untouched stub passes {check.name}, and earns points.")

    def check_grades(self, judge: Judge, context: str, *, must_catch: bool = True) -> bool:
        """Grade the reference and its variants, and return whether the reference passes."""
        first, second = judge.grade(self.solutions), judge.grade(self.solutions)
        if problem := _describe_first_failure(first) or _describe_first_failure(second):
            self.problems.append(
                f"The reference fails{context}, though it passed when it was recorded, so results "
                f"do not repeat. Does it or the check use the time or randomness?\n{problem}"
            )
            return False
        for style in self.styles:
            if problem := _describe_first_failure(judge.grade(style.apply_to(self.solutions))):
                self.problems.append(f"The correct style {style.label} fails{context}.\n{problem}")
        for mistake in self.mistakes:
            result = judge.grade(submission := mistake.apply_to(self.solutions))
            if mistake is self.mistakes[0] and result != judge.grade(submission):
                self.problems.append(
                    f"Grading {mistake.label} twice gave different results{context}. "
                    "Remove unseeded randomness from the check."
                )
            if result.score < result.max_score:
                self.check_hint(mistake, result, context)
            elif must_catch:
                self.problems.append(f"The known mistake {mistake.label} loses no points{context}.")
        return True

    def check_examples(self, judge: Judge) -> None:
        """Run the `>>>` examples in the reference's docstrings."""
        if self.is_notebook:
            return
        file, text = self.solutions.exercises[self.exercise], self.sources[0].text
        is_graded = self.exercise in self.course.settings.tests.doctests
        has_names = any(map(str.isidentifier, self.interface.graded))
        if ">>>" in text and has_names and not is_graded and len(self.sources) == 1:
            examples = SourceCell("examples", _DOCTEST)
            submission = replace_source(self.solutions, file, text, examples)
            with judge.open_module(submission, self.exercise) as reference:
                names = list(filter(str.isidentifier, judge.graded_names[self.exercise]))
                if report := observe(reference.try_examples, names).output:
                    wrong = report.partition("Failed example:")[2].partition("***")[0].rstrip()
                    self.problems.append(f"An example in a docstring is wrong:{wrong}")

    def check_hint(self, mistake: Variant, result: Result, context: str) -> None:
        named = {check.mistake for check in result.checks if check.mistake}
        if others := sorted(named - {mistake.name}):
            self.problems.append(f"{mistake.label} gets the hint of {others[0]}{context}.")
        elif not named:
            self.problems.append(
                f"{mistake.label} does not get its hint{context}. Does another known mistake "
                f"behave the same on these checks?\n{_describe_first_failure(result)}"
            )

    def check_coverage(self, judge: Judge) -> None:
        graded = judge.graded_names[self.exercise]
        used = {name for names in judge.plan.used_names.values() for name in names}
        if judge.checks and all(
            check.items for check in judge.checks
        ):  # Mutants cover the other exercises.
            self.problems += [f"No check uses {name}." for name in graded if name not in used]
        for name in self.course.read_hints(self.exercise).keys() - set(graded):
            self.problems.append(f"hints/{self.exercise}.toml names {name}, which is not graded.")
        hidden = sum(check.points for check in judge.checks if check.hidden)
        if abs(hidden - judge.plan.public_suites[self.exercise].hidden_points) > 1e-6:
            self.problems.append("The points of hidden checks have changed. Run `grader build`.")

    def filter_survivors(self, judge: Judge, candidates: list[Mutant]) -> list[Mutant]:
        return [m for m in candidates if passes_all_checks(judge, self.mutate(m), m.function)]

    def mutate(self, mutant: Mutant) -> Submission:
        path = self.mutated_sources[id(mutant)].path.relative_to(self.course.solutions_dir)
        return replace_source(self.solutions, path.as_posix(), mutant.text)

    def report_survivors(self, judge: Judge, surviving: list[Mutant]) -> None:
        entries = survivors.load_equivalents(self.course, self.exercise)
        for entry in entries:
            if not any(map(entry.matches, surviving)):
                self.problems.append(
                    f"equivalent.toml marks `{entry.mutant}` in {entry.function}, but no such "
                    "mutant survives. Remove the entry."
                )
        unmarked = [m for m in surviving if not any(entry.matches(m) for entry in entries)]
        self.result.equivalent_count = len(surviving) - len(unmarked)
        if unmarked:
            with contextlib.closing(LiveWorkers(self.course)) as workers:
                search = survivors.InputSearch(judge, workers)
                for index, mutant in enumerate(unmarked):
                    self.report_survivor(search if index < _MAX_SEARCHES else None, mutant)

    def report_survivor(self, search: survivors.InputSearch | None, mutant: Mutant) -> None:
        submission = self.mutate(mutant)
        advice = search and search.find_input(submission, mutant.function)
        remedy = "Add a test."
        if search and search.has_strategies:
            remedy = "Hypothesis found no input that kills it. Add a check or widen a strategy."
        advice = advice or (
            f"{remedy} If it is as right\n"
            "as the reference, add this to solutions/equivalent.toml, with the reason:\n"
            + survivors.format_equivalent(self.exercise, mutant)
        )
        self.problems.append(
            f"The checks are too weak: this change to {mutant.function} still gets full marks.\n"
            f"{mutant.format_diff(self.mutated_sources[id(mutant)])}\n{advice}"
        )


def _describe_first_failure(result: Result) -> str:
    check = result.find_next_to_fix()
    failure = check and (check.private_failure or check.failure)
    return f"{check.name}: {failure.format_text()}" if check and failure else ""
