import random
import re

from grader.reporting.similarity import SimilarityIndex
from grader.testing.submissions import assemble_submission


def generate_lines(generator, count):
    def generate_term():
        return generator.choice(["x", "abs(x)", "x[0]", "len(x)", str(generator.randrange(99))])

    def generate_operation():
        return f"{generate_term()} {generator.choice(['+', '-', '*', '//', '%', 'and', 'or'])}"

    return "".join(
        f"    x = {generate_operation()} {generate_operation()} x\n" for _ in range(count)
    )


def find_matches(bodies, stub=""):
    graded_names = {"doubling": ["double"]}
    similarity = SimilarityIndex(graded_names, {"doubling": f"def double(x):\n{stub}"})
    for owner, body in enumerate(bodies):
        code = f"def double(x):\n{body}".encode()
        similarity.add_submission(owner, assemble_submission({"doubling.py": code}, graded_names))
    return sorted(match.owners for match in similarity.find_matches())


def test_index_ignores_stub_code():
    generator = random.Random(1)
    stub_code = generate_lines(generator, 40)
    bodies = [stub_code + generate_lines(generator, 3) for _ in range(2)]
    assert find_matches(bodies) == [[0, 1]]
    assert find_matches(bodies, stub=stub_code) == find_matches([]) == find_matches([""]) == []


def test_index_finds_edited_copies_and_large_groups():
    generator = random.Random(0)
    common = generate_lines(generator, 20)
    bodies = [common + generate_lines(generator, 20) for _ in range(100)]
    bodies[70] = re.sub(r"\bx\b", "y", bodies[7]) + generate_lines(generator, 5)
    bodies[30:50] = [bodies[30]] * 20
    assert find_matches(bodies) == [[7, 70], list(range(30, 50))]
