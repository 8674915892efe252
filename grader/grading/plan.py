"""The part of grading that is the same for every submission."""

from grader.testing.collection import Check
from grader.testing.recordings import RecordedSuite


class GradingPlan:
    """Which names each of `checks` uses, and on which cases it is graded."""

    def __init__(
        self,
        graded_names: dict[str, list[str]],
        checks: list[Check],
        public_suites: dict[str, RecordedSuite],
        private_suites: dict[str, RecordedSuite] | None = None,
    ) -> None:
        self.graded_names = graded_names
        self.exercise_by_name = {n: e for e, names in graded_names.items() for n in names}
        self.public_suites = public_suites
        self.suites = private_suites or public_suites  # The cases that determine the score.
        self.used_names: dict[Check, list[str]] = {}
        self.functions: dict[Check, str] = {}  # The graded name that each check is about.
        self.notebook_checks: set[Check] = set()  # They see a notebook only up to their question.
        for check in checks:
            recordings = self.suites[check.exercise].recordings
            used = {name for item_id in check.item_ids for name in recordings[item_id].names}
            own = [name for name in graded_names[check.exercise] if name in used]
            self.used_names[check] = sorted(used)
            test_file = recordings[check.file].test_file if check.file in recordings else None
            if test_file and test_file.scope:
                own.append(test_file.scope.question)
                self.notebook_checks.add(check)
            self.functions[check] = own[-1] if own else min(used)

    def is_private(self, check: Check) -> bool:
        """Return whether `check` is graded on cases that students must not see."""
        return self.suites is not self.public_suites and (check.hidden or check.is_generated)

    def get_suite(self, check: Check) -> RecordedSuite:
        """Return the suite that grades `check`. A public test never runs beside a hidden one."""
        is_public_test = not (check.items or self.is_private(check))
        return (self.public_suites if is_public_test else self.suites)[check.exercise]

    def get_name_owners(self, exercise: str) -> dict[str, str]:
        """Return the exercise of each graded name. A name in `exercise` belongs to that one."""
        return self.exercise_by_name | dict.fromkeys(self.graded_names[exercise], exercise)
