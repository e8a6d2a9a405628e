"""LLVM's share of the work, done once for each kernel that Python calls.

By itself numba optimises each function and makes machine code of it, then does both again within
each caller, and again within each caller of that.
"""

from typing import Any

from llvmlite import binding, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.environment import lookup_environment

_WRAPPER_PREFIX = "_ZN7cpython"


class LazyLibrary(JITCodeLibrary):
    """One function's code. Until someone needs to run it, it is only something to link."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self._unread: list[ir.Module] = []

    def add_ir_module(self, ir_module: ir.Module) -> None:
        for function in ir_module.functions:
            if function.name.startswith(_WRAPPER_PREFIX):  # It is long, but has no loop.
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        self._unread.append(ir_module)

    def add_linking_library(self, library: Any) -> None:
        self._linking_libraries.append(library)

    def finalize(self) -> None:
        """Take in a private copy of each function that is reached, and optimise them together."""
        module, reached, finished = self._own_code(), [self], []
        exported = {function.name for function in _exports(module)}
        for caller in reached:
            for callee in caller._linking_libraries:
                if not isinstance(callee, LazyLibrary) or callee._finalized:
                    finished.append(callee)
                elif callee not in reached:
                    reached.append(callee)
                    module.link_in(callee._own_code(), preserve=True)
        for function in _exports(module):
            if function.name not in exported:
                function.linkage = "internal"
        self._linking_libraries = finished
        super().finalize()
        for variable in module.global_variables:
            if environment := lookup_environment(variable.name):
                self.codegen.set_env(variable.name, environment)

    def _own_code(self) -> Any:
        while self._unread:
            super().add_ir_module(self._unread.pop())
        return self._final_module

    def _optimize_functions(self, ll_module: Any) -> None:
        """Only tidy up, since the full optimisation follows."""
        ll_module.data_layout = self.codegen._data_layout
        for function in _exports(ll_module):
            if not function.name.startswith(_WRAPPER_PREFIX):
                options = binding.create_pipeline_tuning_options(speed_level=1)
                builder = binding.create_pass_builder(self.codegen._tm, options)
                builder.getFunctionPassManager().run(function, builder)


def _exports(module: Any) -> list[Any]:
    defined = (function for function in module.functions if not function.is_declaration)
    return [function for function in defined if function.linkage == binding.Linkage.external]
