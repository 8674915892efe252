from grader import assert_tests_pass


def test_own_code(student):
    """Your tests pass on your own flatten."""
    assert_tests_pass(student)
