"""Whatever a student writes becomes inert HTML."""

from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from marking_support import HTML, MARKDOWN, PNG, SVG

from grader.marking.rendering import highlight_lines, render_markdown, render_part, render_parts
from grader.submission.answer_parts import Part

FRAGMENTS = [
    *HTML.replace("><", ">\n<").splitlines(),
    *(
        MARKDOWN,
        SVG,
        "$",
        "$$",
        "\n\n",
        "`",
        "```python\n",
        "<!--",
        "-->",
        '"',
        "<",
        "|",
        "\\text{",
    ),
    *(
        "<math><mtext><table><mglyph>",
        "<img src=",
        f"data:image/png;base64,{PNG}",
        "![a](",
        ")",
        "}",
    ),
]
ACTIVE_TAGS = {"script", "style", "iframe", "link", "meta", "svg", "a", "form", "video", "main"}


class _Collector(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed("".join(html))  # A plain str: Markup would escape on concatenation.

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@given(
    st.lists(st.sampled_from(FRAGMENTS)), st.sampled_from(["markdown", "html", "code", "output"])
)
def test_part_has_no_active_content(fragments, kind):
    for tag, attributes in _Collector(render_part(Part(kind, "".join(fragments)))).elements:
        assert tag not in ACTIVE_TAGS
        assert attributes.get("src", "data:image/").startswith("data:image/")
        assert not any(
            name.startswith(("on", "data-", "id", "style", "href")) for name in attributes
        )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("List<int> if a<b", "List<int> if a<b"),
        ("$a<b \\le \\alpha$", "a<b≤\N{GREEK SMALL LETTER ALPHA}"),
        ("$\\frac{$", "\\frac{"),
        ("From $5 to $6", "From $5 to $6"),
        ("$\\def\\a{\\a\\a}\\a$", "\\def\\a{\\a\\a}\\a"),
        ("[here](notes.html)", "here (notes.html)"),
        ("\\begin{align}a&=1\\end{align}", "a=1(1)"),
        ("long " * 20_000, "long " * 20_000),
    ],
    ids=lambda text: text[:20],
)
def test_markdown_loses_no_text(text, expected):
    assert _Collector(render_markdown(text)).text.strip() == expected.strip()


@given(st.text(st.sampled_from("a \n\t\"'#<\\&"), min_size=1).map(lambda code: f"a{code}a"))
def test_highlighting_keeps_every_line(code):
    assert [_Collector(f"{line}<br>").text for line in highlight_lines(code)] == code.split("\n")


@pytest.mark.parametrize("part", [Part("markdown", "$$a\n\n" * 300), Part("html", "<b>" * 11_000)])
def test_input_that_parses_in_quadratic_time_is_shown_plain(part):
    collector = _Collector(render_part(part))
    assert ([tag for tag, _ in collector.elements], collector.text) == (["pre"], part.content)


@pytest.mark.parametrize("show_names", [False, True])
def test_file_names_are_hidden_with_the_names(show_names):
    assert ("ann.md" in render_parts([Part("label", "ann.md")], show_names)) == show_names
