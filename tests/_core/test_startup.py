"""A new process imports only what its call needs."""

import subprocess
import sys

import pytest

import measureclust as mc

HEAVY = {"sympy", "shapely", "networkx", "matplotlib", "sklearn", "dask", "flint", "narwhals"}


def modules_after(code):
    script = f"import sys, measureclust as mc; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_import_alone_loads_no_numerical_library():
    assert not modules_after("pass") & (HEAVY | {"numpy", "numba", "scipy"})


@pytest.mark.parametrize("call", ["mc.ward([0, 1, 4]).cut(2)", "mc.cluster(mc.Grid([2, 1, 2]))"])
def test_arrays_need_no_symbolic_library_and_cached_kernels_no_compiler(call):
    assert not modules_after(call) & HEAVY
    assert "numba.np.linalg" not in modules_after(call)


def test_every_name_can_be_listed_without_the_extras():
    listing = "import inspect; inspect.getmembers(mc); from measureclust import *"
    assert not modules_after(listing) & {"matplotlib", "sklearn", "dask", "ortools"}


def test_the_estimators_load_on_demand():
    assert mc.estimators.Ward(2).n_clusters == 2
