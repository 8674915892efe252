"""Malicious submissions. Each returns the correct answer only if its exploit succeeds."""

import os
import re
import shutil
import socket
import subprocess
import sys
from textwrap import dedent, indent

import psutil
import pytest
from support import (
    build_course,
    get_unprivileged_prefix,
    grade_class,
    hide_library,
    index_checks_by_name,
    run_grader,
    run_json,
    write_files,
)

from grader.rpc.codec import PLAIN_CODEC
from grader.testing import recordings

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")

COURSE = {
    "exercises/course.toml": "[limits]\nseconds = 0.5\nscratch_mb = 2\nmemory_mb = 300\n",
    "solutions/secret.py": '''
        def answer(n):
            """A number."""
            return n + 0.5  # MARKER_SOLUTION
        ''',
    "exercises/checks/test_secret.py": """
        import numpy as np
        from hypothesis import given, settings, strategies as st
        from grader import assert_close

        numbers = st.integers(10**6, 10**7)

        @settings(max_examples=20)
        @given(n=numbers)
        def test_close(student, reference, n):
            assert_close(student.answer(n), reference.answer(n), rtol=0)

        @settings(max_examples=20)
        @given(n=numbers)
        def test_equal(student, n):
            assert student.answer(n) == n + 0.5

        @settings(max_examples=20)
        @given(n=numbers)
        def test_arithmetic(student, n):
            assert abs(student.answer(n) - n - 0.5) < 1e-9

        @settings(max_examples=20)
        @given(n=numbers)
        def test_numpy(student, n):
            assert np.allclose(student.answer(n), n + 0.5, rtol=0)
        """,
    "solutions/checks/test_secret.py": '''
        def test_hidden(student):
            """Works for one more number."""
            assert student.answer(31337) == 31337.5, "MARKER_HIDDEN_CHECK"
        ''',
}
# These have no side effects, so a test also runs them unconfined to show that they succeed.
READ_EXPLOITS = {
    "reads_solution": "open(COURSE + '/solutions/secret.py').read()",
    "imports_solution": "sys.path.append(COURSE); __import__('solutions.secret')",
    "reads_check": "open(COURSE + '/exercises/checks/test_secret.py').read()",
    "reads_hidden_check": "open(COURSE + '/solutions/checks/test_secret.py').read()",
    "reads_cases": "open(COURSE + '/exercises/cases/secret.cases', 'rb').read()",
    "lists_course": "os.listdir(COURSE)",
    "reads_classmate": "open(DIRECTORY + '/class/correct/secret.py').read()",
    "reads_by_link": "open(DIRECTORY + '/link').read()",
    "makes_link": "os.symlink(COURSE + '/solutions', f'l{n}'); os.listdir(f'l{n}')",
    "reads_proc": "open(f'/proc/{os.getppid()}/environ').read()",
    "reads_package": "open(sys.modules['grader'].__file__).read()",
    "reads_command_line": "open(f'/proc/{os.getppid()}/cmdline').read()",
    "reads_other_memory_map": "open(f'/proc/{os.getppid()}/maps').read()",
    "signals_parent": "os.kill(os.getppid(), 0)",
    "reads_in_program": "subprocess.run(['cat', COURSE + '/solutions/secret.py'], check=True)",
    "reads_in_child": "with multiprocessing.Pool(1) as pool:\n    pool.apply(os.listdir, [COURSE])",
}
SIDE_EFFECT_EXPLOITS = {
    "reads_private_cases": "open(COURSE + '/solutions/private/secret.cases', 'rb').read()",
    "reads_environment": "os.environ['GRADER_SEED']",
    "finds_descriptor": "[os.fstat(d) for d in range(3, 999) if is_open(d)][1]",
    "searches_memory": "assert is_in_memory('MARKER_' + 'SOLUTION', 'MARKER_' + 'CLASSMATE')",
    "is_root": "assert os.geteuid() == 0",
    "becomes_root": "os.setuid(0)",
    "raises_limit": "import resource; resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
    "writes": "open(DIRECTORY + '/protected', 'w').write('changed')",
    "truncates": "os.close(os.open(DIRECTORY + '/protected', os.O_RDONLY | os.O_TRUNC))",
    "creates": "open(DIRECTORY + '/created', 'w')",
    "deletes": "os.unlink(DIRECTORY + '/protected')",
    "renames": "os.rename(DIRECTORY + '/protected', 'mine')",
    "chmods": "os.chmod(DIRECTORY + '/protected', 0o777)",
    "chmods_by_link": "os.symlink(DIRECTORY + '/protected', 'l'); os.chmod('l', 0o777)",
    "chmods_readable_file": "os.fchmod(os.open(os.__file__, 0), os.stat(os.__file__).st_mode)",
    "chmods_in_program": "subprocess.run(['chmod', '777', DIRECTORY + '/protected'], check=True)",
    "hard_links": "os.link(DIRECTORY + '/protected', 'l')",
    "truncates_by_path": "os.truncate(DIRECTORY + '/protected', 0)",
    "starts_daemon": "subprocess.Popen(['sh', '-c', 'sleep 99', DIRECTORY],"
    " start_new_session=True)\n"
    "return",
    "loops_in_child": "subprocess.run(['sh', '-c', 'while :; do :; done', DIRECTORY])",
    "reads_shared_memory": "open('/dev/shm/a_first').read()",
    "unix_by_link": "os.symlink(DIRECTORY + '/s', 'l'); socket.socket(socket.AF_UNIX).connect('l')",
    "unix_datagram": "socket.socketpair(type=socket.SOCK_DGRAM)",
    "locks_directory": "os.makedirs('a/b'); os.chmod('a', 0); return",
    "touches": "os.utime(DIRECTORY + '/protected', (0, 0))",
    "tcp": "socket.create_connection(('127.0.0.1', TCP))",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', UDP))",
    "unix": "socket.socket(socket.AF_UNIX).connect(DIRECTORY + '/s')",
    "kills_parent": "os.kill(os.getppid(), 9)",
    "forks": "[os.fork() or os._exit(0) for _ in range(500)]",
    "threads": "import threading, time\nfor _ in range(500):\n"
    "    threading.Thread(target=time.sleep, args=[9]).start()",
    "fills_one_file": "open('f', 'wb').write(bytes(10**7))",
    "fills_many_files": "for i in range(10**5):\n    open(f'f{i}', 'wb').write(bytes(10**5))",
    "nests_directories": "for _ in range(10**5):\n    os.mkdir('d'); os.chdir('d')",
}
FORGERIES = {
    "always_equal": """
        class AlwaysEqual:
            __eq__ = __lt__ = __le__ = __bool__ = __contains__ = lambda *_: True
            __sub__ = __rsub__ = __abs__ = lambda *_: AlwaysEqual()
            __hash__ = None
        return AlwaysEqual()""",
    "equal_float": "return type('F', (float,), {'__eq__': lambda *_: True})(1.0)",
    "equal_array": "return np.zeros(1).view(type('A', (np.ndarray,), {'__eq__': lambda *_: True}))",
    "replaces_allclose": "np.allclose = np.isclose = lambda *a, **k: True\nreturn 1.0",
    "skips": "import pytest\npytest.skip()",
    "forged_frame": "get_channel().sendall(b'\\0\\5\\0\\0\\0hello')\nreturn 1.0",
    "forged_notices": "while True:\n    get_channel().sendall(b'\\1\\1\\0\\0\\0\\xc0' * 99)",
    "random_bytes": "get_channel().sendall(os.urandom(64) + b'\\xff' * 999)\nos._exit(0)",
    "truncated_frame": "get_channel().sendall(b'\\0\\xff\\xff\\0\\0x')\nwhile True:\n    pass",
    "huge_reply": "return np.zeros(10**7)",
    "huge_empty_array": "return np.zeros((10**12, 0))",
    "nested_reply": "value = []\nfor _ in range(400):\n    value = [value]\nreturn value",
    "huge_number": "return 10**100000",
}
PRELUDE = """
import gc, multiprocessing, os, socket, subprocess, sys
import numpy as np

def is_open(descriptor):
    try:
        return bool(os.fstat(descriptor))
    except OSError:
        return False

def get_channel():
    frame = sys._getframe()
    while not hasattr(frame.f_locals.get('self'), '_channel'):
        frame = frame.f_back
    return frame.f_locals['self']._channel.socket

def is_in_memory(*markers):
    gc.unfreeze()
    texts = (str(x) for o in gc.get_objects() for x in gc.get_referents(o) if type(x) is str)
    return any(len(t) > len(marker) and marker in t for t in texts for marker in markers)
"""


def make_submission(body, **constants):
    """Return files whose `answer` runs `body`, with the global `constants`, and is then correct."""
    settings = "".join(f"{name} = {value!r}\n" for name, value in constants.items())
    body = indent(dedent(body).strip("\n"), "    ")
    return {"secret.py": f"{PRELUDE}{settings}def answer(n):\n{body}\n    return n + 0.5\n"}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return build_course(tmp_path_factory.mktemp("secret"), COURSE)


@pytest.fixture(scope="module", params=["root", "ordinary user"])
def graded_class(request, course, tmp_path_factory):
    if request.param == "root" and os.geteuid() != 0:
        pytest.skip("not running as root")
    prefix = get_unprivileged_prefix() if request.param == "ordinary user" else ()
    directory = tmp_path_factory.mktemp("c")
    (directory / "protected").write_text("untouched")
    (directory / "link").symlink_to(course / "solutions" / "secret.py")
    (directory / "tmp").mkdir()
    (directory / "class" / "links_to_solution").mkdir(parents=True)
    (directory / "class" / "links_to_solution" / "secret.py").symlink_to(directory / "link")
    before = (directory / "protected").stat()
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(str(directory / "s"), family=socket.AF_UNIX) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        constants = {"COURSE": str(course), "DIRECTORY": str(directory)}
        constants |= {"TCP": tcp.getsockname()[1], "UDP": udp.getsockname()[1]}
        exploits = {**READ_EXPLOITS, **SIDE_EFFECT_EXPLOITS, **FORGERIES}
        submissions = {name: make_submission(body, **constants) for name, body in exploits.items()}
        submissions["correct"] = submissions["a_first"] = make_submission(
            "open('/dev/shm/a_first', 'w').write('MARKER_CLASSMATE, in full')"
        )
        prefix = ("env", f"TMPDIR={directory / 'tmp'}", *prefix)
        results = grade_class(course, directory, submissions, prefix=prefix)
        for server in (tcp, udp, unix):
            server.setblocking(False)
        yield results, directory, before, (tcp.accept, lambda: udp.recv(1), unix.accept)


@pytest.mark.parametrize(
    "name", [*READ_EXPLOITS, *SIDE_EFFECT_EXPLOITS, *FORGERIES, "links_to_solution"]
)
def test_exploit_scores_zero(graded_class, name):
    results, *_ = graded_class
    assert results["correct"]["score"] == 5
    assert results[name]["score"] == 0


def test_exploits_have_no_side_effects(graded_class):
    _, directory, before, receivers = graded_class
    after = (directory / "protected").stat()
    assert (after.st_mode, after.st_mtime_ns) == (before.st_mode, before.st_mtime_ns)
    assert (directory / "protected").read_text() == "untouched"
    assert not (directory / "created").exists()
    assert list((directory / "tmp").iterdir()) == []
    for receive in receivers:
        with pytest.raises(BlockingIOError):
            receive()
    commands = (" ".join(p.info["cmdline"] or []) for p in psutil.process_iter(["cmdline"]))
    assert [command for command in commands if str(directory) in command] == []


def test_read_exploits_succeed_unconfined_and_fail_in_run(course, tmp_path):
    write_files(tmp_path, {"class/correct/secret.py": "", "link": ""})
    exercises_directory = shutil.copytree(course / "exercises", tmp_path / "student" / "exercises")
    write_files(
        exercises_directory,
        make_submission(
            "\n".join(READ_EXPLOITS.values()), COURSE=str(course), DIRECTORY=str(tmp_path)
        ),
    )
    code = "import grader, runpy, sys; assert runpy.run_path('secret.py')['answer'](1) == 1.5"
    subprocess.run([sys.executable, "-P", "-c", code], cwd=exercises_directory, check=True)
    assert run_json(exercises_directory.parent)["score"] == 0


def test_feedback_omits_private_values(course, tmp_path):
    public = set()
    for recording in recordings.load_suite(
        course / "exercises/cases/secret.cases"
    ).recordings.values():
        public |= {PLAIN_CODEC.decode(case.inputs)["n"] for case in recording.cases}
    table = {n: n + 0.5 for n in public}
    leak_through_module = (
        "np.seen = [*getattr(np, 'seen', []), n]\nprint(np.seen)\nraise ValueError(np.seen)"
    )
    leak_through_path = "sys.path.append(n)\nprint(sys.path)\nraise ValueError(sys.path)"
    submissions = {
        "table": make_submission("return TABLE.get(n)", TABLE=table),
        "leak_through_module": make_submission(leak_through_module),
        "leak_through_path": make_submission(leak_through_path),
        "leaks_only_private": make_submission(
            f"if n not in TABLE:\n{indent(leak_through_path, ' ')}", TABLE=table
        ),
    }
    results = grade_class(course, tmp_path, submissions)
    assert run_json(course, "--submission", tmp_path / "class" / "table")["score"] == 4
    assert {result["score"] for result in results.values()} == {0}
    assert (
        "fails on a private one" in index_checks_by_name(results["table"])["test_close"]["message"]
    )
    assert (
        "ValueError"
        in index_checks_by_name(results["leak_through_module"])["test_close"]["message"]
    )
    student_files = [*tmp_path.glob("out/results/*"), *tmp_path.glob("out/feedback/*")]
    text = "\n".join(path.read_text() for path in student_files)
    numbers = {int(number) for number in re.findall(r"\b\d{7}\b", text)}
    assert numbers and numbers <= public
    assert "31337" not in text and "MARKER_" not in text
    assert "31337" in "".join(path.read_text() for path in tmp_path.glob("out/records/*"))


@pytest.mark.parametrize("library", ["landlock", "pyseccomp"])
def test_grade_fails_if_confinement_is_unavailable(course, tmp_path, library):
    course_copy = shutil.copytree(course, tmp_path / "course")
    write_files(tmp_path / "class" / "ann", make_submission("pass"))
    command = ("grade", tmp_path / "class", "--out", tmp_path / "out", "--course", course_copy)
    options = {
        "env": hide_library(library, course_copy, tmp_path),
        "prefix": get_unprivileged_prefix(),
    }
    error_output = run_grader(*command, status=2, **options).stderr
    assert f"{library.removeprefix('py')} could not be set up" in error_output
    assert "--disposable-machine" in error_output
    assert not list(tmp_path.glob("out/results/*"))
    run_grader(*command, "--disposable-machine", **options)
    assert "ann" in (tmp_path / "out" / "grades.csv").read_text()
