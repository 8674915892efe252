"""Reading the pages that the grader writes, as a parser and as a browser see them."""

import base64
import os
import shutil
import subprocess
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import pytest

INJECTION = (
    '</pre></title><script>document.title="owned"</script><img src=x onerror=alert(1)>\x1b[2J'
)
ESCAPED_INJECTION = INJECTION.replace("\x1b", "\\x1b")


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.children = tag, attributes, []

    def find(self, tag=None, **attributes):
        matches = []
        for child in self.children:
            if isinstance(child, Element):
                if tag in (None, child.tag) and attributes.items() <= child.attributes.items():
                    matches.append(child)
                matches += child.find(tag, **attributes)
        return matches

    @property
    def text(self):
        parts = (child if isinstance(child, str) else child.text for child in self.children)
        return " ".join(" ".join(parts).split())


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("", {})]

    def handle_starttag(self, tag, attributes):
        element = Element(tag, dict(attributes))
        self.open[-1].children.append(element)
        self.open.append(element)
        if tag in ("meta", "img", "source"):
            self.open.pop()

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def read_page(path):
    """Parse the page at `path`. Assert that it has no script, external resource or broken link."""
    source, parser = path.read_text(encoding="utf-8"), _Parser()
    parser.feed(source)
    (page,) = parser.open
    assert "\x1b" not in source
    (policy,) = page.find("meta", **{"http-equiv": "Content-Security-Policy"})
    assert policy.attributes["content"].startswith("default-src 'none';")
    assert "unsafe" not in policy.attributes["content"]
    for element in page.find():
        assert element.tag not in ("script", "link", "iframe", "object", "form")
        for name, value in element.attributes.items():
            assert not name.startswith("on") and name != "style"
            if name in ("src", "srcset"):
                assert value.startswith("data:image/svg+xml;base64,")
            if name == "href":
                url = urlsplit(value)
                assert not url.scheme and not url.netloc
                assert (path.parent / unquote(url.path)).exists(), value
    return page


def decode_svg(url):
    return base64.b64decode(url.partition(",")[2]).decode()


def run_chromium(page, directory, *options):
    """Open `page` in Chromium with the profile `directory`. Return its output and its log."""
    browser = shutil.which("chromium")
    if not browser:
        pytest.skip("chromium is not on PATH")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
    flags += " --disable-background-networking --disable-component-update --enable-logging=stderr"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"
    command = [browser, *flags.split(), f"--user-data-dir={directory}", *options, page.as_uri()]
    process = subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=120, check=True
    )
    return process.stdout, process.stderr
