"""The manual says what the code declares, and its links lead somewhere."""

import re

from django.urls import reverse
from markdown_it import MarkdownIt

from inspector.engine.discovery import classes_in
from inspector.engine.misses.cause import all_causes
from inspector.formats.reader import Reader
from tests.manual.generate import CHECKOUT, PAGES, regenerated

MOST_WORDS = 16_500


def text_of(path):
    return (CHECKOUT / path).read_text(encoding="utf-8")


def links_in(page):
    parts = (part for token in MarkdownIt().parse(text_of(page)) for part in token.children or ())
    targets = (part.attrGet("href") or part.attrGet("src") for part in parts)
    return [target for target in targets if target and "://" not in target]


def anchors_in(page):
    tokens = MarkdownIt().parse(text_of(page))
    headings = (tokens[number + 1].content for number, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_in(target))


def sources(*folders):
    files = (file for folder in folders for file in (CHECKOUT / folder).rglob("*"))
    return [file for file in files if file.suffix in (".py", ".html", ".js", ".ts", ".toml", ".md")]


def test_the_generated_lists_are_current():
    stale = [page.name for page in PAGES if regenerated(text_of(page)) != text_of(page)]
    assert not stale, "Run: python -m tests.manual.generate"


def test_links_resolve():
    pages = [*PAGES, CHECKOUT / "CHANGELOG.md", CHECKOUT / "capture/README.md"]
    assert [(page.name, link) for page in pages for link in links_in(page) if not resolves(link, page)] == []


def test_pages_that_code_and_templates_name_exist():
    files = [*sources("inspector", "templates", "static", "capture", "benchmarks", "examples"), "compose.yaml"]
    named = re.compile(r"(?<![\w/])(?:docs/[\w-]+\.md(?:#[\w-]+)?|examples/[\w/]+\.\w+)")
    links = {link for file in files for link in named.findall(text_of(file))}
    assert "docs/running.md" in links
    assert [link for link in links if not resolves(link, PAGES[0])] == []


def test_the_readme_leads_to_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links_in("README.md"))


def test_every_cause_has_its_anchor_in_the_manual_and_in_the_dashboard(client, project):
    assert all_causes().keys() <= anchors_in("docs/causes.md")
    page = client.get(reverse("causes", args=[project.slug])).text
    assert all_causes().keys() <= set(re.findall(r'<section [^>]*\bid="(\w+)"', page))


def test_every_format_is_named():
    page = text_of("docs/formats.md")
    assert [one.name for one in classes_in("inspector.formats.readers", Reader) if f"**{one.name}**" not in page] == []


def test_the_table_of_validation_codes_is_that_of_the_code():
    code = "".join(map(text_of, sources("inspector/engine/validation")))
    rows = re.findall(r"(?m)^\| (`.*?) \|", text_of("docs/validation.md"))
    listed = set(re.findall(r"`(\w+)`", " ".join(rows)))
    assert set(re.findall(r'\b(?:error|warning)\(\s*"(\w+)"', code)) <= listed
    assert [name for name in listed if f'"{name}"' not in code] == []


def test_every_setting_is_named():
    settings = set(re.findall(r"\bINSPECTOR_[A-Z_]*[A-Z]\b", "".join(map(text_of, sources("inspector")))))
    assert settings - set(re.findall(r"\w+", text_of("docs/running.md"))) == set()


def test_the_manual_stays_short():
    assert sum(len(text_of(page).split()) for page in PAGES) < MOST_WORDS
