import random

import pytest

from grader import assert_output
from grader.sandbox.programs import ProgramRun
from grader.testing.output import TextMismatch


@pytest.mark.parametrize(
    ("actual", "expected", "options", "is_equal"),
    [
        ("a \r\nb\t\n\n", "a\nb", {}, True),
        (" a", "a", {}, False),
        ("a\n\nb", "a\nb", {}, False),
        ("", "\n", {}, True),
        ("a\n", "a", {"exact": True}, False),
        ("STRASSE", "straße", {"ignore_case": True}, True),
        ("A", "a", {}, False),
        ("x = 0.333333", "x = 0.33", {"tolerance": 0.01}, True),
        ("0.13", "0.12", {"tolerance": 0.01}, True),
        ("0.14", "0.12", {"tolerance": 0.01}, False),
        ("y = 0.33", "x = 0.33", {"tolerance": 0.01}, False),
        ("2 -0.0 1e-09", "2.0 0.0 0.0", {"tolerance": 1e-6}, True),
        ("1000001", "1000000", {"tolerance": 5}, False),
        ("nan", "0.5", {"tolerance": 1}, False),
        ("9" * 5000, "0.5", {"tolerance": 1}, False),
    ],
)
def test_options_decide_equality(actual, expected, options, is_equal):
    if is_equal:
        assert_output(actual, expected, **options)
    else:
        with pytest.raises(TextMismatch):
            assert_output(actual, expected, **options)


def test_mismatch_shows_first_differing_line():
    generator = random.Random(0)
    for _ in range(50):
        lines = [f"{'x' * generator.randrange(300)} {index}" for index in range(9)]
        index = generator.randrange(9)
        changed = [*lines[:index], *(line.replace(" ", "\xa0") for line in lines[index:])]
        with pytest.raises(TextMismatch) as caught:
            assert_output("\n".join(changed), "\n".join(lines))
        assert caught.value.expected_line.endswith(f"·{index}")
        assert caught.value.actual_line.endswith(f"\\xa0{index}")


def test_exit_code_and_prompts_of_run():
    run = ProgramRun("n? 4\n", "", 2, {}, "4\n")
    assert_output(run, ProgramRun("4", "", 2, {}, "4"), ignore_prompts=True)
    with pytest.raises(TextMismatch, match="exit code"):
        assert_output(run, "4", ignore_prompts=True)
    with pytest.raises(TextMismatch) as caught:
        assert_output(run, "4")
    assert caught.value.advice
    with pytest.raises(TypeError):
        assert_output(run.stdout, "4", ignore_prompts=True)
