"""The manual: its examples run as printed, and its reference pages are complete."""

import annotationlib
import doctest
import inspect
import re
import shlex
import subprocess
import sys
import tomllib

import click
import msgspec
import pytest
from support import REPOSITORY, run_grader, write_files

import grader as api
from grader.cli import commands
from grader.model.assignments import AssignmentSettings, GradebookSettings, LateSettings
from grader.model.course import Limits, Settings
from grader.model.late_policy import LatePolicy
from grader.model.result import CheckResult, Failure, Result
from grader.model.suite_settings import SuiteSettings
from grader.testing import plugin

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])
SETTINGS_TABLES = {
    "Top level": Settings,
    "`[limits]`": Limits,
    "`[tests]`": SuiteSettings,
    "`[late]`": LateSettings,
    "`[assignments.NAME]`": AssignmentSettings,
    "`[gradebook]`": GradebookSettings,
}


def read_page(page):
    return (REPOSITORY / page).read_text("utf-8")


def find_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", read_page(page), re.DOTALL)


def read_sections(page):
    """Return the text below each heading of `page`, by heading."""
    _, *parts = re.split(r"(?m)^#+ (.*)\n", re.sub(r"(?s)```.*?```", "", read_page(page)))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def find_flags(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def list_flags(command):
    """Return the long options of `command` and of its subcommands."""
    flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    subcommands = getattr(command, "commands", {}).values()
    return find_flags(" ".join(flags)).union(*map(list_flags, subcommands))


def assert_output_matches(expected, actual):
    """Compare as doctest does: `...` in `expected` matches any text."""
    assert doctest.OutputChecker().check_output(expected, actual, doctest.ELLIPSIS), actual


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_commands_and_options_exist(page):
    pattern = r"(?m)(?:^|`|\$ |&& )grader ([a-z][\w-]*)([^`\n#&]*)"
    for name, arguments in re.findall(pattern, read_page(page)):
        assert find_flags(arguments) <= list_flags(commands.commands[name]), name + arguments


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_exist(page):
    for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", read_page(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = (re.sub(r"[^\w -]", "", text.lower()) for text in read_sections(target))
            assert anchor in [heading.replace(" ", "-") for heading in headings]


def test_readme_links_to_every_page():
    linked = set(re.findall(r"]\(docs/(\w+\.md)", read_page("README.md")))
    assert linked == {path.name for path in REPOSITORY.glob("docs/*.md")}


def test_readme_shows_real_output():
    (transcript,) = find_code_blocks("README.md", "console")
    assert transcript.partition("\n")[2] == read_page("tests/golden/known_mistake.txt")


@pytest.mark.parametrize("name", commands.commands)
def test_command_reference_describes_every_option(name):
    sections = read_sections("docs/commands.md")
    flags = list_flags(commands.commands[name])
    assert find_flags(sections[name]) == flags
    rows = re.findall(r"(?m)^\|.*", sections[name] + sections["Shared options"])
    assert flags <= find_flags(" ".join(rows))
    for argument in commands.commands[name].params:
        if isinstance(argument, click.Argument) and isinstance(argument.type, click.Choice):
            assert "|".join(argument.type.choices) in sections[name]


@pytest.mark.parametrize("name", api.__all__)
def test_api_reference_shows_current_signature(name):
    signature = inspect.signature(
        getattr(api, name), annotation_format=annotationlib.Format.STRING
    ).replace(return_annotation=inspect.Signature.empty)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    expected = f"`{name}{signature.replace(parameters=parameters)}`".replace("'", '"')
    assert expected in read_sections("docs/api.md")[name]


def test_api_reference_lists_every_marker():
    documented = re.findall(r"`pytest\.mark\.(\w+)", read_sections("docs/api.md")["Markers"])
    assert set(documented) == {re.match(r"\w+", marker)[0] for marker in plugin._MARKERS}


@pytest.mark.parametrize("heading", SETTINGS_TABLES)
def test_settings_reference_lists_every_key_and_default(heading):
    sections, table = read_sections("docs/settings.md"), SETTINGS_TABLES[heading]
    documented = dict(re.findall(r"(?m)^\| `(\w+)` \| (.*?) \|", sections[heading]))
    subtables = set(re.findall(r"\[(\w+)", " ".join(SETTINGS_TABLES)))
    inherited = LateSettings.__struct_fields__ if table is AssignmentSettings else ()
    assert documented.keys() == {*table.__struct_fields__} - subtables - {*inherited}
    for field in msgspec.structs.fields(LatePolicy if table is LateSettings else table):
        default = field.default_factory() if callable(field.default_factory) else field.default
        if field.name in documented and not field.required and default is not None:
            parsed = tomllib.loads(f"value = {documented[field.name].strip('`')}")["value"]
            assert parsed == (list(default) if isinstance(default, tuple) else default)


@pytest.mark.parametrize("page", ["settings", "grading", "term"])
def test_example_settings_are_valid(page):
    (example,) = find_code_blocks(f"docs/{page}.md", "toml")
    assert msgspec.toml.decode(example, type=Settings) != Settings()


def test_formats_page_lists_every_result_key():
    documented = set(re.findall(r"`(\w+)`", read_sections("docs/formats.md")["Results"]))
    for struct in (Result, CheckResult, Failure):
        assert set(struct.__struct_encode_fields__) <= documented


def test_architecture_page_lists_packages_in_contract_order():
    contract = tomllib.loads(read_page("pyproject.toml"))["tool"]["importlinter"]["contracts"][0]
    rows = re.findall(r"(?m)^\| (`.*?) \|", read_sections("docs/architecture.md")["Packages"])
    assert [row.replace("`", "").replace(",", " |") for row in rows] == contract["layers"]
    for path in re.findall(r"`(\w+/[\w/.]*)`", read_page("docs/architecture.md")):
        assert (REPOSITORY / "grader" / path).exists()


def test_tutorial_and_api_example_print_documented_output(tmp_path):
    directory, output = tmp_path, ""
    pattern = r"(?s)(?:(to )?`([\w./]+)`:\n\n```python|```console)\n(.*?)```"
    for is_appended, path, block in re.findall(pattern, read_page("docs/tutorial.md")):
        if path:
            previous = (directory / path).read_text() + "\n\n" if is_appended else ""
            write_files(directory, {path: previous + block})
            continue
        for line, expected in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", block):
            program, *arguments = shlex.split(line)
            if program == "cd":
                directory /= arguments[0]
            else:
                status = 1 if "Found 1 fault" in expected else 0
                output = run_grader(*arguments, cwd=directory, status=status).stdout
                assert_output_matches(expected, output)
    assert (tmp_path / "grades/report/index.html").as_uri() in output

    script = find_code_blocks("docs/api.md", "python")[0]
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output == find_code_blocks("docs/api.md", "text")[0]


def test_authoring_guide_builds_valid_course(tmp_path):
    page, directory = "docs/authoring.md", tmp_path
    files = dict(re.findall(r"`([\w/]+\.py)`:\n\n```python\n(.*?)```", read_page(page), re.DOTALL))
    assert len(files) == 3
    for program, *arguments in map(shlex.split, find_code_blocks(page, "sh")[0].splitlines()):
        if program == "cd":
            directory = write_files(directory / arguments[0], files)
        else:
            run_grader(*arguments, cwd=directory)
    assert (tmp_path / "handout.zip").exists()
