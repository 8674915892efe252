"""The gradebook is independent of the executor and of processes that are killed."""

import contextlib
import subprocess
import sys
import time

import psutil
import pytest
from classroom_support import DOUBLE, DOUBLE_POSITIVE, SHOUT, WHISPER, Classroom, make_submission
from support import COMMAND, ENVIRONMENT, run_grader

CLASS_SIZE = 40
# Sleeping makes the run long enough to interrupt without using CPU.
SLOW_SHOUT = b"import time\ndef shout(text):\n    time.sleep(0.05)\n    return text.upper()\n"


@pytest.fixture(scope="module")
def classroom(tmp_path_factory):
    files = {}
    for number in range(CLASS_SIZE):
        doubling = (DOUBLE, DOUBLE_POSITIVE, b"def double(x):\n    return x\n")[number % 3]
        files |= make_submission(
            f"s{number:02}", doubling, (SLOW_SHOUT, SHOUT, SLOW_SHOUT, WHISPER)[number % 4]
        )
    classroom = Classroom(tmp_path_factory, files)
    classroom.grade("--jobs", 1)
    assert set(classroom.read_columns("score").values()) == {"0", "1", "2", "3", "4"}
    return classroom


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextlib.contextmanager
def start_process(*command, cwd, **variables):
    with subprocess.Popen(command, cwd=cwd, env=ENVIRONMENT | variables) as process:
        try:
            yield process
        finally:
            process.kill()


def count_results(classroom, out):
    return len(list((classroom.root / out).glob("results/*.json")))


def have_exited(processes):
    def has_exited(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(has_exited, processes))


def list_pool_processes(parent):
    """Omit multiprocessing's resource tracker, which runs as long as `parent`."""
    processes = []
    for process in parent.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if "resource_tracker" not in " ".join(process.cmdline()):
                processes.append(process)
    return processes


def test_killed_run_resumes_to_equal_gradebook(classroom):
    arguments = ["grade", "class", "--out", "killed", "--jobs", "2"]
    with start_process(*COMMAND, *arguments, cwd=classroom.root) as process:
        wait_until(lambda: count_results(classroom, "killed") >= 3 or process.poll() is not None)
        children = psutil.Process(process.pid).children(recursive=True)
    assert 3 <= count_results(classroom, "killed") < CLASS_SIZE
    wait_until(lambda: have_exited(children))

    classroom.write({"sheet.csv": "Username,HW Points Grade\ns00,\n"})
    rejection = run_grader(
        "export", "killed", "sheet.csv", "--out", "x.csv", cwd=classroom.root, status=2
    )
    assert "has not finished" in rejection.stderr

    remaining = CLASS_SIZE - len(list(classroom.root.glob("killed/records/*.json")))
    assert f"{remaining} graded" in run_grader(*arguments, cwd=classroom.root).stdout
    assert classroom.read_published("killed") == classroom.read_published()


def test_dask_gradebook_is_equal_after_worker_is_killed(classroom, tmp_path):
    distributed = pytest.importorskip("distributed")
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(
            distributed.LocalCluster(
                n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", scheduler_port=0
            )
        )
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        workers = [
            stack.enter_context(start_process(*command, cwd=tmp_path, TMPDIR=str(tmp_path)))
            for _ in range(2)
        ]
        cluster.wait_for_workers(2, timeout=120)
        killed_worker, other_worker = (psutil.Process(worker.pid) for worker in workers)

        arguments = ["grade", "class", "--out", "dask", "--scheduler", cluster.scheduler_address]
        run = stack.enter_context(start_process(*COMMAND, *arguments, cwd=classroom.root))
        wait_until(
            lambda: (
                (list(tmp_path.glob("grader-course-*"))[1:] and count_results(classroom, "dask"))
                or run.poll() is not None
            )
        )
        # With the course moved away, workers can use only the snapshot.
        moved = (classroom.root / "solutions").rename(classroom.root / "elsewhere")
        stack.callback(moved.rename, classroom.root / "solutions")
        judges = killed_worker.children(recursive=True)
        killed_worker.kill()
        assert judges and count_results(classroom, "dask") < CLASS_SIZE
        assert run.wait(120) == 0
        wait_until(lambda: have_exited(judges + list_pool_processes(other_worker)))
        assert not list(tmp_path.glob("grader-course-*"))
    assert classroom.read_published("dask") == classroom.read_published()


def test_dask_grades_in_daemonic_worker(classroom):
    """By default, a Dask nanny starts its worker as a daemonic process."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        classroom.grade("--scheduler", cluster.scheduler_address, out="daemonic")
    assert classroom.read_published("daemonic") == classroom.read_published()
