"""`latency.py watch|kernel EXERCISE NAME`: the latency from an edit to its result.

Run in a solved release, in grader's environment. Prints the median in seconds. Every round changes
the function or class, so that no cached result applies.
"""

import ast
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

lazy from jupyter_client.manager import run_kernel

ROUNDS = 9


def generate_edits(source: str, name: str) -> Iterator[tuple[str, str]]:
    """Yield edited versions of the definition `name` in `source`, each with the whole file."""
    for version in range(ROUNDS):
        module = ast.parse(source)
        definition = next(node for node in module.body if getattr(node, "name", "") == name)
        definition.body[1:1] = ast.parse(f"version = {version}").body  # After its docstring.
        yield ast.unparse(definition), ast.unparse(module)


def measure_watch(path: Path, function: str) -> Iterator[float]:
    """Yield the seconds from saving an edit of `function` in `path` until `watch` shows it."""
    source = path.read_text("utf-8")
    with subprocess.Popen(["grader", "watch"], stdout=subprocess.PIPE, text=True) as process:

        def read_until(start: str) -> str:
            return next(line for line in process.stdout if line.startswith(start))

        try:
            read_until("Watching")
            for _, text in generate_edits(source, function):
                time.sleep(0.13)  # Lets the previous round finish, out of phase with the polling.
                start = time.perf_counter()
                path.write_text(text, "utf-8")
                total = read_until("Total")
                yield time.perf_counter() - start
                assert "100%" in total, total
                read_until("Watching")
        finally:
            process.send_signal(signal.SIGINT)
            path.write_text(source, "utf-8")


def measure_kernel(path: Path, function: str) -> Iterator[float]:
    """Yield the seconds that a `check` cell takes after each edit of `function` in `path`."""
    source = path.read_text("utf-8")
    with run_kernel() as client:

        def execute_cell(code: str) -> str:
            messages = []
            reply = client.execute_interactive(code, output_hook=messages.append)
            assert reply["content"]["status"] == "ok", reply["content"]
            return "".join(m["content"].get("data", {}).get("text/plain", "") for m in messages)

        execute_cell("import sys; sys.path.append('exercises')")  # Exercises import each other.
        for cell in (source, "from grader import check", f"check({function})"):
            execute_cell(cell)
        for text, _ in generate_edits(source, function):
            execute_cell(text)
            start = time.perf_counter()
            output = execute_cell(f"check({function})")
            yield time.perf_counter() - start
            assert "100%" in output, output


if __name__ == "__main__":
    interface, exercise, name = sys.argv[1:]
    measure = {"watch": measure_watch, "kernel": measure_kernel}[interface]
    print(statistics.median(measure(Path(f"exercises/{exercise}.py"), name)))
