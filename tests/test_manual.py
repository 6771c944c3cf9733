"""The manual stays short, and its links lead somewhere."""

import re
from urllib.parse import unquote

from tests.support import ROOT

MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MOST_WORDS = 20_000
LINK = re.compile(r'(?:\]\(|src=")(?!\w+:)([^)"\s]+)')


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in LINK.findall(prose(page)):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def test_every_relative_link_resolves():
    pages = [*MANUAL, ROOT / "CHANGELOG.md"]
    assert not [f"{page.name}: {link}" for page in pages for link in broken_links(page)]


def test_a_missing_page_heading_or_picture_is_found(tmp_path):
    page = tmp_path / "page.md"
    links = ("#choosing-β", "page.md#choosing-β", "https://example.org", "#comment", "gone.md")
    page.write_text(
        '## Choosing `β`?\n```sh\n# comment\n```\n<img src="gone.png">' + "".join(f"[a]({x})" for x in links),
        encoding="utf-8",
    )
    assert list(broken_links(page)) == ["gone.png", "#comment", "gone.md"]


def test_it_is_short():
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in MANUAL) <= MOST_WORDS
