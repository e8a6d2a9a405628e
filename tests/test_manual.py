"""The manual is complete, its links lead somewhere, and none of its code escapes the doctests."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import measureclust as mc
from measureclust import estimators, plot

ROOT = Path(__file__).parents[1]
DOCS, README = ROOT / "docs", ROOT / "README.md"
PAGES = [README, DOCS / "index.md", *sorted(DOCS.glob("[a-z]*/*.md"))]
FENCE = re.compile(r"^ *(```|~~~)([^\n]*)\n(.*?)^ *\1$", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: f"{page.parent.name}/{page.stem}"
)


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def links(page):
    """The file and the anchor of each relative link or picture."""
    found = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_lists_each_public_name_once():
    public = [name for name in mc.__all__ if name not in ("catalog", "estimators", "plot")]
    public += [f"catalog.{name}" for name in mc.catalog.__all__]
    public += [f"plot.{name}" for name in plot.__all__]
    public += [
        f"estimators.{name}"
        for name, value in vars(estimators).items()
        if getattr(value, "__module__", None) == estimators.__name__ and name[0] != "_"
    ]
    paragraphs = prose(DOCS / "reference/api.md").split("\n\n")
    lists = [text for text in paragraphs if re.fullmatch(r"(`[\w.]+`,?\s?)+", text)]
    assert sorted(re.findall(r"[\w.]+", " ".join(lists))) == sorted(public)


@each_page
def test_every_python_block_is_a_doctest(page):
    for _, language, code in FENCE.findall(page.read_text("utf-8")):
        if language == "pycon":
            assert code.startswith(">>> ") and "+SKIP" not in code, code
            assert all(part.startswith(">>> ") for part in code.strip().split("\n\n")), code
        else:
            assert language in ("sh", "text", "json"), code
            assert not re.search(r"\bimport |\bmc\.", code), code
    assert not re.search(r"\n\n {4,}\S", prose(page)), "an indented block is not run"


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("contents", [README, DOCS / "index.md"], ids=lambda page: page.stem)
def test_the_contents_list_every_page(contents):
    assert set(PAGES) - {target for target, _ in links(contents)} <= {README, DOCS / "index.md"}


@pytest.mark.parametrize(
    "pattern, most", [("guide/*.md", 7000), ("reference/performance.md", 1500)]
)
def test_what_is_read_from_end_to_end_stays_short(pattern, most):
    assert 0 < sum(len(page.read_text("utf-8").split()) for page in DOCS.glob(pattern)) <= most


def test_the_script_draws_the_figures_that_the_pages_show(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["draw_figures.py", str(tmp_path)])
    runpy.run_path(str(DOCS / "draw_figures.py"), run_name="__main__")
    shown = {target for page in PAGES for target, _ in links(page) if target.suffix == ".png"}
    assert shown == set((DOCS / "figures").iterdir())
    assert {figure.name for figure in shown} == {figure.name for figure in tmp_path.iterdir()}
    assert all(plt.imread(figure)[..., :3].std() > 0.01 for figure in tmp_path.iterdir())
