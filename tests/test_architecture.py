"""The rules of the manual's page on architecture that import-linter does not check."""

import re
from collections import Counter
from pathlib import Path

import grimp
import networkx as nx

import measureclust as mc


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and for type checkers count too."""
    modules = grimp.build_graph("measureclust", cache_dir=None)
    imports = nx.DiGraph(
        (module, other)
        for module in modules.modules
        for other in modules.find_modules_directly_imported_by(module)
        # A result's `.plot()` is the one exception.
        if module.startswith("measureclust.plot") or not other.startswith("measureclust.plot")
    )
    assert len(imports) > 100
    assert [sorted(own) for own in nx.strongly_connected_components(imports) if len(own) > 1] == []


def test_no_class_name_has_two_meanings():
    sources = (path.read_text("utf-8") for path in Path(mc.__file__).parent.rglob("*.py"))
    names = Counter(name for text in sources for name in re.findall(r"(?m)^class (\w+)", text))
    assert names["ClusterForest"] == 1
    assert [name for name, count in names.items() if count > 1] == []
