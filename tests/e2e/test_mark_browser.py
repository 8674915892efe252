"""`grader mark` in Chromium, used from the keyboard."""

import shutil
from contextlib import closing

import pytest
from marking_support import MarkingClass, get_answer_path
from playwright.sync_api import expect, sync_playwright

from grader.classroom.gradebook.mark_sheet import hash_key

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (executable := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=executable, args=arguments)


@pytest.fixture
def classroom(tmp_path_factory, tmp_path):
    with closing(MarkingClass(tmp_path_factory, tmp_path)) as classroom:
        yield classroom


@pytest.fixture
def open_page(browser):
    """A function that opens a path in a new profile. No page may raise an error."""
    contexts, errors = [], []

    def open_path(server, path="/", **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(f"{server.origin}{path}?token={server.token}")
        return page

    yield open_path
    for context in contexts:
        context.close()
    assert not errors


def type_keys(page, keys):
    """Type `keys` without waiting between them, then wait for the page."""
    page.keyboard.type(keys)
    expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")


def test_question_is_marked_by_keyboard(classroom, open_page):
    server = classroom.start_server()
    page = open_page(server)
    assert "token" not in page.url
    type_keys(page, "1")
    expect(page.locator("#model-answer")).to_contain_text("MODEL")
    assert "ann" not in page.inner_text("main") and "ann" not in page.url
    # Eight students have five different answers, and the blank ones come last.
    type_keys(page, "12cWell put, 100%.\n\n" + "s\n" + "1a-0,5\n\n" + "f\n")
    expect(page.locator("#group-size")).to_have_text("3 blank")
    type_keys(page, "fu")
    expect(page.locator("#mark")).to_have_text("Unmarked")
    type_keys(page, "0\n")
    expect(page.locator("#done")).to_be_visible()
    server.stop()
    marks = classroom.read_marks()
    assert [marks[key] for key in ("broken", "dee", "eve")] == ["0"] * 3
    assert marks["ann"] == marks["bob"]
    assert sorted(marks[key] for key in ("ann", "cy", "plot", "hostile")) == ["1.5", "3", "3", "3"]
    feedback = "".join(path.read_text() for path in classroom.out.glob("feedback/*.txt"))
    assert "3 of 3\n  +2: Names the cause\n  +1: Example\n  Well put, 100%.\n" in feedback


def test_changed_rubric_item_updates_everyone_who_has_it(classroom, open_page):
    server = classroom.start_server()
    page = open_page(server, get_answer_path("ann"))
    type_keys(page, "1i0.25\nNeat\n")
    expect(page.locator("#mark")).to_have_text("2.25 of 3")
    page.goto(server.origin + get_answer_path("cy"))
    type_keys(page, "1e1.5\n")
    classroom.wait_for_marks({"ann": "1.75", "bob": "1.75", "cy": "1.5"})
    page.click("#delete-cause")
    classroom.wait_for_marks({"ann": "0.25", "bob": "0.25"})
    type_keys(page, "uu")
    classroom.wait_for_marks({"ann": "2.25", "bob": "2.25", "cy": "2"})


def test_saved_marks_survive_a_kill_and_unsaved_text_stays(classroom, open_page):
    server = classroom.start_server()
    page = open_page(server, get_answer_path("cy"))
    type_keys(page, "1")
    expect(page.locator("#status")).to_have_text("Saved")
    server.kill()
    type_keys(page, "cLate thought\n")
    expect(page.locator("#status")).to_contain_text("Not saved")
    restarted = classroom.start_server(server.port)
    classroom.wait_for_marks({"cy": "2"})
    page.context.new_page().goto(restarted.url)  # Gives the first tab the new cookie.
    type_keys(page, "c\n")
    expect(page.locator("#status")).to_have_text("Saved")
    page.reload()
    expect(page.locator("#comment")).to_have_value("Late thought")
    type_keys(page, "uu")
    classroom.wait_for_marks({})


def test_two_markers_never_overwrite_each_other_silently(classroom, open_page):
    server = classroom.start_server()
    first, second = (open_page(server, "/questions/why") for _ in range(2))
    assert first.url != second.url
    for page in (first, second):
        page.goto(server.origin + get_answer_path("cy"))
    type_keys(first, "1cFirst\n")
    type_keys(second, "cSecond\n")
    expect(second.locator("#error")).to_be_visible()
    expect(second.locator("#mark")).to_have_text("2 of 3")
    expect(second.locator(".panel .hint")).to_contain_text("First")
    expect(second.locator("#comment")).to_have_value("Second")
    type_keys(second, "c\n2e1\n")
    type_keys(first, "u")
    expect(first.locator("#error")).to_be_visible()
    type_keys(second, "e0.5\n")
    type_keys(first, "e3\n")
    expect(first.locator("#error")).to_contain_text("0.5")
    classroom.wait_for_marks({"cy": "1.5"})


@pytest.mark.parametrize("bypass_csp", [False, True], ids=["with_policy", "sanitizer_alone"])
def test_hostile_answer_runs_and_loads_nothing(classroom, open_page, bypass_csp):
    server = classroom.start_server()
    page, urls = open_page(server, bypass_csp=bypass_csp), []
    page.on("request", lambda request: urls.append(request.url))
    for path in (f"/students/{hash_key('hostile')}", get_answer_path("hostile")):
        page.goto(server.origin + path)
        assert page.evaluate("window.owned") is None
        assert "<script>window.owned=1</script>" in page.inner_text("main")
        active = "script, iframe, link, style, svg, a, form, [id], [style], [data-keys], .panel"
        assert page.locator(".rendered").locator(active).count() == 0
    type_keys(page, "1")
    expect(page.locator("#mark")).to_have_text("2 of 3")
    assert page.evaluate("window.owned") is None
    assert all(url.startswith((server.origin, "data:")) and "beacon" not in url for url in urls)


def test_figures_maths_and_code_are_shown(classroom, open_page):
    server = classroom.start_server()
    page = open_page(server, get_answer_path("plot"), viewport={"width": 360, "height": 700})
    assert page.locator("#answer img").evaluate("image => image.naturalWidth") == 1
    assert page.locator("#answer mfrac").count() == page.locator("#answer table").count() == 1
    page.goto(server.origin + get_answer_path("ann", "style"))
    expect(page.locator(".tag.failed")).to_have_count(1)
    type_keys(page, "b")
    expect(page.locator("#group-size")).to_have_text("2 with this mistake")
    type_keys(page, "i-1.5\nWrong case\nl2\nUse upper.\n")
    expect(page.locator(".line-comment")).to_contain_text("Use upper.")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    server.stop()
    assert classroom.read_marks("style") == {"ann": "0.5", "bob": "0.5"}
    ann, bob = ((classroom.out / f"feedback/{key}.html").read_text() for key in ("ann", "bob"))
    assert "Use upper." in ann and "Use upper." not in bob and "Wrong case" in bob


def test_click_saves_the_open_comment_first(classroom, open_page):
    server = classroom.start_server()
    page = open_page(server, get_answer_path("cy"))
    type_keys(page, "cTyped")
    page.click("#item-cause", delay=200)
    expect(page.locator("#mark")).to_have_text("2 of 3")
    page.click("#queue")
    page.click(f"#accept-{hash_key('broken')}")
    expect(page.locator("#done")).to_be_visible()
    assert "  Typed\n" in (classroom.out / "feedback/cy.txt").read_text()
