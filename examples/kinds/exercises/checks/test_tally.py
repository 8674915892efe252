from grader import assert_output, run_program


def test_total(student):
    """The sum is written to total.txt."""
    run = run_program(student, args=["sales.txt"], files={"sales.txt": "3\n-1\n40\n"})
    assert "total.txt" in run.files, "The program did not write total.txt."
    assert_output(run.files["total.txt"], "42")


def test_missing_file(student):
    """A missing file gives the exit code 2."""
    assert run_program(student, args=["absent.txt"]).exit_code == 2
