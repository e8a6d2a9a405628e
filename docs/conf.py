"""Sphinx settings. The pages are plain Markdown, and the hooks here add what only Sphinx needs."""

import inspect
import pkgutil
import re
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.ext import napoleon

from measureclust import Hierarchy
from measureclust._core.results import Frozen

project = html_title = "measureclust"

extensions = ["myst_parser", "sphinx.ext.autodoc"]
exclude_patterns = ["_build"]
myst_heading_anchors = 3

default_role = "py:obj"
add_module_names = False
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_default_options = {
    # Members that serve the engines, and carry no promise to users.
    "exclude-members": """alphas, blocks, box, cell_densities, clearly_holds, corners, filled,
    float_bounds, floats, function, graph, has_blocks_of, heights_at, heirs, index, is_builtin,
    is_convex, is_plain, kind, levels, origins, part, part_of, pieces, require_builtin,
    require_separated, rings, set_fit_request, sizes, steps, stretch, trace, weight""",
}
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_show_copyright = False
html_copy_source = False

NUMPYDOC = napoleon.Config(
    napoleon_use_param=False,
    napoleon_use_rtype=False,
    napoleon_custom_sections=[("Attributes", "params_style")],
)
NAME_LIST = re.compile(r"^`[\w.]+`(?:,\s`[\w.]+`)*$(?=\n\n|\n\Z)", re.MULTILINE)


def with_contents(index: str) -> str:
    """The index, with the pages that each section links to as one group of the sidebar."""
    for section in index.split("\n## ")[1:]:
        caption = section.splitlines()[0]
        pages = "\n".join(re.findall(r"\]\(([\w/]+)\.md\)", section))
        index += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n{pages}\n```\n"
    return index


def with_entries(names: re.Match[str]) -> str:
    """A paragraph that only lists public names, followed by their docstrings."""
    lines = [names[0], "", "```{eval-rst}", ".. currentmodule:: measureclust", ""]
    for name in re.findall(r"[\w.]+", names[0]):
        if inspect.isclass(pkgutil.resolve_name(f"measureclust.{name}")):
            lines += [f".. autoclass:: measureclust.{name}", "   :members:", ""]
        else:
            lines += [f".. autofunction:: measureclust.{name}", ""]
    return "\n".join([*lines, "```"])


def expand(app: Sphinx, page: str, source: list[str]) -> None:
    # The blank line that ends a doctest's output would show inside its box.
    source[0] = source[0].replace("\n\n```\n", "\n```\n")
    if page == "index":
        source[0] = with_contents(source[0])
    elif page == "reference/api":
        source[0] = NAME_LIST.sub(with_entries, source[0])


def read_numpydoc(app: Sphinx, what: str, name: str, obj: Any, _: Any, lines: list[str]) -> None:
    """Napoleon, but not for properties, where it takes the words before a colon for a type."""
    if callable(obj):
        lines[:] = napoleon.NumpyDocstring(lines, NUMPYDOC).lines()


def public_signature(
    app: Sphinx, what: str, name: str, obj: Any, _: Any, signature: str | None, returns: str | None
) -> tuple[str, str | None] | None:
    """Hide the constructors that only the library calls, and arguments with an underscore."""
    if not signature:
        return None
    if inspect.isclass(obj) and issubclass(obj, Frozen) and obj is not Hierarchy:
        return "", None
    return re.sub(r"(, \*)?, _\w+=(\(\)|[^,)]+)", "", signature), returns


def link_names(app: Sphinx, tree: nodes.document) -> None:
    """Link inline code that starts with a public name to the reference. Other code stays as is."""
    for code in list(tree.findall(nodes.literal)):
        name = re.match(r"(?:mc\.)?([\w.]+)(?:\(|$)", code.astext())
        if name and isinstance(code.parent, nodes.paragraph):
            target = f"measureclust.{name[1]}"
            link = addnodes.pending_xref(refdomain="py", reftype="obj", reftarget=target)
            code.parent.replace(code, link)
            link += code


def setup(app: Sphinx) -> None:
    app.connect("source-read", expand)
    app.connect("autodoc-process-docstring", read_numpydoc)
    app.connect("autodoc-process-signature", public_signature)
    app.connect("doctree-read", link_names)
