"""A small class with written answers, and `grader mark` running on it."""

import base64
import csv
import json
import re
import shutil
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from typing import NamedTuple

from classroom_support import DOUBLE, SHOUT, WHISPER, Classroom, make_submission
from support import COMMAND, ENVIRONMENT

from grader.classroom.gradebook.mark_sheet import hash_key
from grader.model.questions import Question

QUESTIONS = """
    question = [
        {id = "why", exercise = "shouting", text = "Why $x^2$?", points = 3},
        {id = "style", exercise = "shouting", text = "Is it clear?", points = 2, code = ["shout"]},
    ]
"""
GUIDES = """
    [[question]]
    id = "why"
    answer = "Because of the MODEL."
    rubric = [{id = "cause", points = 2, text = "Names the cause"}, {points = 1, text = "Example"}]
"""
HEADING = Question("why", "shouting", "Why $x^2$?", 3).format_markdown()
PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
# Each of these would run script or request /beacon from the test's own server.
SVG = """<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="top.owned=1">
<script>top.owned=1</script><image href="/beacon" width="9" height="9"/></svg>"""
HTML = """<script>window.owned=1</script><img src="/beacon" onerror="window.owned=1">
<iframe src="/beacon"></iframe><link rel="stylesheet" href="/beacon">
<style>@import "/beacon";</style>
<meta http-equiv="refresh" content="0;/beacon"><video poster="/beacon"></video>
<a href="javascript:window.owned=1" data-keys="1" id="status">link</a><form action="/beacon"></form>
<p style="background:url(/beacon)" class="panel">styled</p></div></article></main>"""
MARKDOWN = f"""{HTML}\n\n{SVG}\n\n![a](/beacon) [b](javascript:owned=1)
![c](data:image/svg+xml;base64,{base64.b64encode(SVG.encode()).decode()})
$\\text{{<img src=/beacon onerror=owned=1>}} \\href{{/beacon}}{{x}}$ {{{{ 7 * 7 }}}}"""


def build_notebook(markdown, *bundles):
    outputs = [{"output_type": "display_data", "data": bundle} for bundle in bundles]
    cells = [
        {"cell_type": "code", "source": (DOUBLE + SHOUT).decode()},
        {"cell_type": "markdown", "source": HEADING + markdown},
        {"cell_type": "code", "source": "pass", "outputs": outputs},
    ]
    return json.dumps({"nbformat": 4, "cells": cells}).encode()


def _grade_class(tmp_path_factory):
    """Return the graded course, which is made once per test run."""
    if (root := tmp_path_factory.getbasetemp() / "marking-course").exists():
        return root
    texts = {"ann": "It is loud.", "bob": "It  is\nloud.", "cy": "No idea.", "dee": "", "eve": ""}
    code = {"ann": WHISPER, "bob": WHISPER.replace(b"text", b"words")}
    files = {"broken/shouting.ipynb": '{"cells": ['}
    for name, text in texts.items():
        files |= make_submission(name, shouting=code.get(name, SHOUT))
        files[f"{name}/answers.md"] = (HEADING + text).encode()
    table = "$\\frac{a}{b}$\n\n| x |\n|---|\n| 1 |"
    files["plot/hw.ipynb"] = build_notebook(table, {"image/png": PNG})
    files["hostile/hw.ipynb"] = build_notebook(
        MARKDOWN, {"text/html": HTML}, {"image/svg+xml": SVG}
    )
    classroom = Classroom(tmp_path_factory, files)
    classroom.write(
        {
            "exercises/questions.toml": QUESTIONS,
            "exercises/course.toml": "[late]\ndue = 2026-10-05T12:00:00Z\n",
            "solutions/questions.toml": GUIDES,
            "solutions/mistakes/shouting/whispers.py": b'"""Louder?"""\n' + WHISPER,
        }
    )
    classroom.run("build", "--jobs", 1)
    classroom.grade()
    return classroom.root.rename(root)


def wait_until(is_done, timeout=30):
    deadline = time.monotonic() + timeout
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class MarkingClass(Classroom):
    """A copy of the graded class in `directory`. `close` kills its servers."""

    def __init__(self, tmp_path_factory, directory):
        self.root = shutil.copytree(_grade_class(tmp_path_factory), directory / "course")
        self.out, self.servers = self.root / "out", []

    def start_server(self, port=0):
        self.servers.append(Server(self.root, "out", port))
        return self.servers[-1]

    def close(self):
        for server in self.servers:
            server.kill()

    def read_marks(self, question="why"):
        """Return the marks for `question` in grades.csv, by student."""
        rows = self.read_rows().items()
        return {key: mark for key, row in rows if (mark := row.get(f"{question} (question)"))}

    def wait_for_marks(self, expected, question="why"):
        wait_until(lambda: self.read_marks(question) == expected)

    def save_sheet(self, rows, student, **cells):
        """Save `rows` as marks.csv, with other `cells` in the row of `student` for "why"."""
        with (self.out / "saved.tmp").open("w", encoding="utf-8-sig", newline="") as stream:
            writer = csv.DictWriter(stream, list(rows[0]))
            writer.writeheader()
            for row in rows:
                is_target = (row["question"], row["student"]) == ("why", student)
                writer.writerow(row | cells if is_target else row)
        (self.out / "saved.tmp").replace(self.out / "marks.csv")


class Server:
    """`grader mark` on `directory` in the course `root`."""

    def __init__(self, root, directory, port=0):
        command = [*COMMAND, "mark", directory, "--no-browser", "--port", str(port)]
        self.process = subprocess.Popen(
            command, cwd=root, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True
        )
        self.url = self.process.stdout.readline().strip()
        self.origin, _, self.token = self.url.partition("/?token=")
        self.port = int(self.origin.rpartition(":")[2])

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


class Reply(NamedTuple):
    status: int
    text: str

    def find_field(self, name):
        return re.search(f'name="{name}" value="([^"]*)"', self.text)[1]


def get_answer_path(student, question="why", query=""):
    return f"/questions/{question}/{hash_key(student)}{query}"


class Client:
    """A marker without a browser. It has the cookies of `server` if `is_authorized` is true."""

    def __init__(self, server, is_authorized=True):
        self.server = server
        handlers = urllib.request.HTTPCookieProcessor(), urllib.request.ProxyHandler({})
        self._opener = urllib.request.build_opener(*handlers)
        if is_authorized:
            assert self.send(f"/marking.css?token={server.token}").status == 200

    def send(self, path, form=None, headers=None):
        data = None if form is None else urllib.parse.urlencode(form).encode()
        request = urllib.request.Request(self.server.origin + path, data, headers or {})
        try:
            response = self._opener.open(request, timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return Reply(response.status, response.read().decode(errors="replace"))

    def submit(self, path, action, status=200, **fields):
        """Open `path`, and submit a form on it with `action` and `fields`."""
        form = {"version": self.send(path).find_field("version"), "action": action, **fields}
        reply = self.send(path, form)
        assert reply.status == status, reply.text
        return reply

    def set_mark(self, student, mark, query="", status=200):
        return self.submit(get_answer_path(student, query=query), "set_mark", status, mark=mark)
