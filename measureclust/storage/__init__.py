"""`save` and `load`: forests and hierarchies in files that hold data only.

The manual's page on files specifies the format. It is a promise to all later releases, so it
speaks of measures, sets and trees, and never of this package's classes.
"""

import os
from pathlib import Path
from typing import Any

from .._core.errors import InvalidInput
from ..trees.forest import ClusterForest
from ..trees.hierarchy import Hierarchy
from .archive import opened, write
from .forests import forest_record, read_forest
from .functions import Functions
from .hierarchies import hierarchy_record, read_hierarchy

__all__ = ["load", "save"]


def save(path: str | os.PathLike[str], obj: ClusterForest | Hierarchy) -> None:
    """Write a forest or a hierarchy to a file, from which `load` restores it.

    The file holds data only, and exact numbers stay exact. It takes the place of an old file in one
    step, once it is whole and known to load, so a failure leaves the old one as it was.

    Parameters
    ----------
    path
        The file, named exactly so. A symbolic link is followed.
    obj
        Any `ClusterForest` or `Hierarchy`. A Python function behind a forest is left out, and
        `load` takes it back.

    Raises
    ------
    InvalidInput
        If ``obj`` is anything else, is beyond the limits of a file, or its array has changed.
    OSError
        If the file cannot be written.
    """
    target = _as_path(path)
    if isinstance(obj, ClusterForest):
        record = {"kind": "forest", **forest_record(obj)}
        # A grid need not fit in memory. Its cells are checked as they are written.
        write(
            target,
            record,
            None if obj.locator.tag == "grid" else _require_loadable,
        )
    elif isinstance(obj, Hierarchy):
        write(target, {"kind": "hierarchy", **hierarchy_record(obj)}, _require_loadable)
    else:
        raise InvalidInput(f"obj must be a ClusterForest or a Hierarchy, not {type(obj).__name__}")


def load(path: str | os.PathLike[str], *, function: Any = None) -> Any:
    """Read the forest or hierarchy that `save` wrote. Nothing in the file is run as code.

    Parameters
    ----------
    path
        The file.
    function
        For a forest from `Density.from_function`, that function again; for a sum of several, a list
        of them. Without it, only what needs the density's values is refused.

    Returns
    -------
    ClusterForest or Hierarchy
        Of the class that was saved.

    Raises
    ------
    InvalidInput
        If the file is damaged, foreign or from a newer release, or ``function`` is another one.
    OSError
        If the file cannot be opened.
    """
    functions = Functions(function)
    with opened(_as_path(path)) as root:
        is_forest = root["kind"].text("forest", "hierarchy") == "forest"
        result = read_forest(root, functions) if is_forest else read_hierarchy(root)
    functions.require_fitting()
    return result


def _require_loadable(draft: Path) -> None:
    try:
        load(draft)
    except InvalidInput as error:
        reason = error.__cause__ or error
        raise InvalidInput(f"obj was not saved, since its file would not load: {reason}") from error


def _as_path(path: object) -> Path:
    if not isinstance(path, str | bytes | os.PathLike):
        raise InvalidInput(f"path must be text or a Path, not {type(path).__name__}")
    name = os.fsdecode(path)
    if not name or "\0" in name:
        raise InvalidInput(f"path must name a file, but is {name!r}")
    return Path(name)
