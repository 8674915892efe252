"""`python -m benchmarks.marking`: the latency of `grader mark`, from a key to the next frame."""

import csv
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.output import describe_hardware, print_table
from benchmarks.tools import write_file
from benchmarks.workloads import write_download
from grader.model.questions import Question

_COMMAND = [sys.executable, "-m", "grader"]
_SOLUTION = 'def double(x):\n    """Twice x."""\n    return 2 * x\n'
_CHECK = 'def test_double(student):\n    """Doubles."""\n    assert student.double(2) == 4\n'
_QUESTION = Question("why", "doubling", "Why does the update help?", 2)
_RUBRIC = 'rubric = [{points = 1, text = "Margin"}, {points = 1, text = "Step size"}]'
_WORDS = """
    the score margin grows because update moves weights toward label sample bias step may be too
    small so it stays wrong after one epoch learning rate is positive $w^Tx$ $\\eta$ **always**
"""
# Resolves with the milliseconds from the next key to the first frame after the page is replaced.
_PROBE = """() => { window.latency = new Promise((resolve) => {
  addEventListener("keydown", (event) => {
    const observer = new MutationObserver(() => {
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - event.timeStamp)));
    });
    observer.observe(document.body, { childList: true });
  }, { once: true, capture: true });
}); }"""


def write_class(directory: Path, student_count: int) -> None:
    """Write a course to `directory`, and grade `student_count` students into its `out`.

    A tenth of the answers are blank, and the others are distinct texts of 40 words.
    """
    write_file(directory / "solutions/doubling.py", _SOLUTION)
    write_file(directory / "exercises/checks/test_doubling.py", _CHECK)
    table = '[[question]]\nid = "why"\n'
    keys = f'exercise = "doubling"\npoints = 2\ntext = "{_QUESTION.text}"\n'
    write_file(directory / "exercises/questions.toml", table + keys)
    write_file(directory / "solutions/questions.toml", table + _RUBRIC)
    rng, heading = random.Random(0), _QUESTION.format_markdown()
    texts = (
        " ".join(rng.choices(_WORDS.split(), k=40)) * bool(i % 10) for i in range(student_count)
    )
    submissions = [{"doubling.py": _SOLUTION, "answers.md": heading + text} for text in texts]
    write_download(directory / "class.zip", "Moodle", submissions)
    for arguments in (["build"], ["grade", "class.zip", "--out", "out"]):
        subprocess.run([*_COMMAND, *arguments], cwd=directory, check=True, capture_output=True)


def measure_key(page: Page, key: str) -> float:
    """Press `key` on `page`, and return the milliseconds until the result is drawn."""
    page.evaluate(_PROBE)
    page.keyboard.press(key)
    return page.evaluate("window.latency")


def measure_marking(directory: Path, answer_count: int) -> None:
    """Mark `answer_count` answers of the class in `directory` in Chromium, and print the times."""
    start, command = time.monotonic(), [*_COMMAND, "mark", "out", "--no-browser"]
    server = subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True)
    try:
        url = server.stdout.readline().strip()
        startup_seconds = time.monotonic() - start
        with sync_playwright() as playwright:
            options = {"executable_path": shutil.which("chromium"), "args": ["--disable-gpu"]}
            page = playwright.chromium.launch(**options).new_page()
            page.goto(url)
            first_ms = measure_key(page, "1")
            start, cpu, own_cpu = time.monotonic(), psutil.cpu_percent(), measure_own_cpu()
            pairs = [
                (measure_key(page, "1"), measure_key(page, "Enter")) for _ in range(answer_count)
            ]
            own_cpu = measure_own_cpu() - own_cpu
            marking_seconds, cpu = time.monotonic() - start, psutil.cpu_percent()
            start = time.monotonic()
            while count_marks(directory) < answer_count:
                time.sleep(0.2)
            publish_seconds = time.monotonic() - start
            rubric_ms = [measure_rubric_edit(page, points) for points in range(2, 12)]
        memory_mb = psutil.Process(server.pid).memory_info().rss / 2**20
    finally:
        server.terminate()
        server.wait()
    save_ms, next_ms = zip(*pairs, strict=True)
    samples = {"Next unmarked answer": next_ms, "Apply an item": save_ms, "Edit an item": rubric_ms}
    rows = [
        [name, len(ms), *(f"{v:.0f}" for v in (statistics.median(ms), compute_p95(ms), max(ms)))]
        for name, ms in samples.items()
    ]
    print_table(["Key", "Samples", "Median ms", "95th percentile ms", "Slowest ms"], rows)
    print(
        f"\nStart-up {startup_seconds:.1f} s, first answer {first_ms / 1000:.1f} s more. "
        f"{answer_count} answers in {marking_seconds:.0f} s, with the machine {cpu:.0f}% busy, "
        f"{100 * own_cpu / marking_seconds / psutil.cpu_count():.0f}% with this benchmark. "
        f"grades.csv was complete {publish_seconds:.1f} s later. Server memory {memory_mb:.0f} MB."
    )


def measure_rubric_edit(page: Page, points: int) -> float:
    """Give the first item on `page` a tenth of `points`, and return the milliseconds for that."""
    page.keyboard.type(f"e{points / 10}")
    return measure_key(page, "Enter")


def measure_own_cpu() -> float:
    """Return the CPU seconds of this process, the server and the browser."""
    process = psutil.Process()
    return sum(sum(p.cpu_times()[:2]) for p in [process, *process.children(recursive=True)])


def compute_p95(values: list[float]) -> float:
    """Return the 95th percentile of `values`."""
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def count_marks(directory: Path) -> int:
    """Return the number of marks in the grades.csv of the class in `directory`."""
    with (directory / "out/grades.csv").open(encoding="utf-8-sig", newline="") as stream:
        return sum(bool(row.get("why (question)")) for row in csv.DictReader(stream))


@click.command()
@click.option("--students", default=5000, type=click.IntRange(min=10), show_default=True)
@click.option("--answers", default=300, type=click.IntRange(min=2), show_default=True)
def main(students: int, answers: int) -> None:
    """Grade a class, then mark answers without a pause while the server publishes the grades."""
    if not shutil.which("chromium"):
        raise click.ClickException("chromium is not on PATH. Install it.")
    with tempfile.TemporaryDirectory() as scratch:
        write_class(Path(scratch), students)
        print(describe_hardware())
        measure_marking(Path(scratch), min(answers, students * 8 // 10))


if __name__ == "__main__":
    main()
