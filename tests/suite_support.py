"""Example suites, and plain pytest's verdicts on them."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from support import write_files

EXAMPLES = Path(__file__).parent / "e2e" / "suites"


def read_example(name):
    """Return the files of an example, and the (old, new) edits that break its first file."""
    text, *edits = (EXAMPLES / f"{name}.txt").read_text("utf-8").rstrip("\n").split("\n--- ")
    parts = re.split(r"(?m)^=== (.*)\n", text + "\n")[1:]
    files = {path: content.encode() for path, content in zip(parts[::2], parts[1::2], strict=True)}
    return files, [edit.replace("\\n", "\n").encode().split(b" -> ") for edit in edits]


def run_plain_pytest(directory, files, *options):
    """Return whether each test passes in process, by function name. Skipped ones are absent."""
    command = [sys.executable, "-m", "pytest", "--junitxml=report.xml", "--tb=no", *options]
    command += ["--disable-plugin-autoload", "-pno:cacheprovider"]
    subprocess.run(command, cwd=write_files(directory, files), capture_output=True, check=False)
    verdicts = {}
    for case in ElementTree.parse(directory / "report.xml").iter("testcase"):
        if case.find("skipped") is None:
            name = case.get("name").partition("[")[0]
            is_passed = case.find("failure") is None and case.find("error") is None
            verdicts[name] = verdicts.get(name, True) and is_passed
    return verdicts
