"""Every way of changing one member or one field of a saved file."""

import copy

import numpy as np

import measureclust as mc
from measureclust.storage.version_1.sources import SourceLocator
from tests.storage.files import as_array, as_bytes

#: Integer arrays that hold data and no indices.
DATA = {"values", "points", "size", "exponents", "colours", "gaps", "peak_levels", "pass_levels"}
#: Float arrays in which NaN can be right.
MAY_BE_NAN = {"values", "points", "mass_error", "volume", "p_value", "log_birth", "log_peak"}
MAY_BE_NAN |= {"peak_places", "pass_places"}


def places(value, path=()):
    """The path of each value in a manifest."""
    if path:
        yield path, value
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield from places(value[key], (*path, key))


def replaced(manifest, path, *new):
    """A copy with a new value at a path, or with none."""
    holder = manifest = copy.copy(manifest)
    for key in path[:-1]:
        holder[key] = copy.copy(holder[key])
        holder = holder[key]
    if new:
        (holder[path[-1]],) = new
    else:
        del holder[path[-1]]
    return manifest


def with_entry(array, place, value, dtype):
    array = array.astype(dtype)
    array.flat[place] = value
    return array


def array_mutations(name, array):
    """Triples of a label, whether the file must be refused, and an array."""
    yield "another axis", True, array[..., None]
    yield "text", True, array.astype(str)
    yield "complex", True, array.astype(complex)
    yield "objects", True, array.astype(object)
    if not array.size:
        return
    yield "shorter", False, array[:-1]
    yield "reversed", False, array[::-1]
    yield "zeros", False, np.zeros_like(array)
    if array.dtype.kind == "i" and name not in DATA:
        yield "floats", True, array.astype(float)
        for place, value in [(0, -5), (-1, 2**31), (0, 2**63 - 1), (-1, -(2**63))]:
            yield f"index {value}", True, with_entry(array, place, value, np.int64)
        yield "one more", False, with_entry(array, array.argmax(), array.max() + 1, np.int64)
    if array.dtype.kind == "f":
        is_free = name in MAY_BE_NAN or name.startswith("mode_") or name == "attach_level"
        yield "NaN", not is_free, with_entry(array, -1, np.nan, float)
        for value in (np.inf, -1e300):
            yield f"value {value}", False, with_entry(array, 0, value, float)


def mutations(manifest, members):
    """A label, whether the file must be refused, and its manifest and members."""
    seen = set()
    for path, value in places(manifest):
        # Of the like entries of a list, the first stands for all.
        kind = [key for key in path if isinstance(key, str)], len(path), type(value)
        if path[0] == "expressions" and len(path) > 1:
            kind = manifest["expressions"][path[1]][0], path[2:4]
        if repr(kind) in seen:
            continue
        seen.add(repr(kind))
        is_optional = isinstance(path[-1], int) or path[-2:-1] in [("columns",), ("options",)]
        is_optional |= path[0] == "expressions" and len(path) > 1
        yield f"{path} left out", not is_optional, replaced(manifest, path), members
        for new in [{"x": [[]]}, float("nan")]:
            yield f"{path} = {new}", True, replaced(manifest, path, new), members
        for new in [None, "__import__('os')", -1, 10**30, []]:
            yield f"{path} = {new}", False, replaced(manifest, path, new), members
        if path[-1] == "array":
            name, data = path[-2], members[value]
            yield f"{name} is missing", True, manifest, replaced(members, [value])
            yield f"{name} is cut short", True, manifest, members | {value: data[:-1]}
            for label, is_fatal, array in array_mutations(name, as_array(data)):
                yield f"{name}: {label}", is_fatal, manifest, members | {value: as_bytes(array)}


def use(result):
    """Reach each kernel that reads what was loaded, short of running an engine again."""
    repr(result), result.to_newick()
    if isinstance(result, mc.Hierarchy):
        result.cut(2), result.centers(2), result.lower_bound(2)
        return
    result.table(), result.prune(min_mass=0.1)
    if not isinstance(result.locator, SourceLocator):
        points = np.linspace(-1.5, 7, 9)[:, None].repeat(result.locator.dimension, axis=1)
        result.locate(points), [cluster.region.bounds for cluster in result[-1:]]
        result.places(), result.locator.uphill(points)
    if hasattr(result, "log_densities"):
        result.flat_labels(assign_all=True), result.log_densities
