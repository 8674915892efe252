"""Diagnosis is by behaviour: independently written mistakes get the known mistakes' hints.

Each file in rewritten_mistakes/EXERCISE/ is appended to the reference. It has the name of the
known mistake that it was meant to be, chosen before it was graded, or `novel_...` for none.
They are a blind sample, so never adjust one to make it match.
"""

import shutil
from pathlib import Path

import pytest
from support import REPOSITORY

from grader.grading.judge import Judge
from grader.model.course import Course
from grader.testing.submissions import read_submission

DIRECTORY = Path(__file__).parent / "rewritten_mistakes"
PROGRAMS = sorted(f"{path.parent.name}/{path.stem}" for path in DIRECTORY.glob("*/*.py"))
NOVEL = [program for program in PROGRAMS if "/novel_" in program]
KNOWN = [program for program in PROGRAMS if program not in NOVEL]

# What is true of each novel program. The others have no pattern that a diagnosis could name.
GENERIC_DIAGNOSES = {
    "boolean_gates/novel_printed_not_returned": "is None",
    "iris_flowers/novel_scikit_learn_order": "wrong order",
    "mlp_backprop/novel_derivative_negated": "opposite sign",
    "mlp_backprop/novel_factor_two_twice": "always 2 times",
    "mlp_backprop/novel_hidden_transposed": "hidden is the transpose",
    "mlp_backprop/novel_tanh_slope_in_hidden_layer": "Already right: dw2, db2.",
    "mlp_backprop/novel_transposed_and_halved": "0.5 times",
    "perceptron_update/novel_bias_returned_first": "wrong order",
}


@pytest.fixture(scope="module")
def failed_checks(tmp_path_factory):
    """The checks on which each program loses points."""
    failed = {}
    with Judge(Course(REPOSITORY)) as judge:
        for program in PROGRAMS:
            exercise = program.split("/")[0]
            directory = tmp_path_factory.mktemp(exercise)
            for reference in (REPOSITORY / "solutions").glob("*.py"):
                shutil.copy(reference, directory)
            with (directory / f"{exercise}.py").open("ab") as file:
                file.write(b"\n\n" + (DIRECTORY / f"{program}.py").read_bytes())
            result = judge.grade(read_submission(directory, judge.graded_names), [exercise])
            failed[program] = [check for check in result.checks if check.score < check.max_score]
    return failed


def get_mistake_names(checks):
    return {f"{check.exercise}/{check.mistake}" for check in checks if check.mistake}


def test_every_name_is_known_mistake():
    mistakes_directory = REPOSITORY / "solutions" / "mistakes"
    assert [
        program for program in KNOWN if not (mistakes_directory / f"{program}.py").exists()
    ] == []


def test_every_program_loses_points(failed_checks):
    assert [program for program in PROGRAMS if not failed_checks[program]] == []


def test_ninety_percent_get_matching_hint(failed_checks):
    missed = [
        program for program in KNOWN if program not in get_mistake_names(failed_checks[program])
    ]
    assert len(KNOWN) >= 36
    assert len(missed) <= len(KNOWN) / 10, missed


def test_no_program_gets_the_hint_of_another_mistake(failed_checks):
    others = {
        program: get_mistake_names(failed_checks[program]) - {program} for program in PROGRAMS
    }
    assert {program: names for program, names in others.items() if names} == {}


@pytest.mark.parametrize("program", NOVEL)
def test_generic_diagnoses_are_correct(failed_checks, program):
    diagnoses = [check.diagnosis for check in failed_checks[program] if check.diagnosis]
    if program in GENERIC_DIAGNOSES:
        assert diagnoses
        assert all(GENERIC_DIAGNOSES[program] in diagnosis for diagnosis in diagnoses), diagnoses
    else:
        assert diagnoses == []


def test_factor_is_not_inferred_from_one_parameter(failed_checks):
    diagnoses = [check.diagnosis or "" for check in failed_checks["autodiff/gradient_overwritten"]]
    assert [diagnosis for diagnosis in diagnoses if "always" in diagnosis] == []
