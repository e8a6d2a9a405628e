"""A numba target of our own, so that the NumPy functions within kernels take the short way too."""

import copy
import functools
import gc
import operator
from collections.abc import Callable
from types import CodeType
from typing import Any

from numba.core import compiler, target_extension, typed_passes, types, typing, untyped_passes
from numba.core.compiler_machinery import register_pass
from numba.core.registry import CPUDispatcher, CPUTarget, cpu_target
from numba.core.targetconfig import ConfigStack

from ..caches import cached_property
from ..progress import notice
from .linking import LazyLibrary
from .lowering import SCALAR, ShortLower, is_entry

_NAME = "measureclust"
#: These fuse array expressions, and prepare listings.
_NEEDLESS_PASSES = typed_passes.NopythonRewrites, typed_passes.AnnotateTypes


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = f"{_NAME}_lowering"
    lowering_class = ShortLower


class _Pipeline(compiler.Compiler):
    def define_pipelines(self) -> list[Any]:
        (pipeline,), skipped = super().define_pipelines(), {*_NEEDLESS_PASSES}
        if not any(isinstance(value, CodeType) for value in self.state.func_id.code.co_consts):
            skipped.add(untyped_passes.InlineClosureLikes)
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
            if step not in skipped
        ]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, func: Callable[..., Any]) -> Any:
        if self.state.flags.no_cpython_wrapper:
            self.state.flags.no_compile = True
            return super().compile_extra(func)
        # The collector would scan the compiler's many objects again and again.
        collects = gc.isenabled()
        try:
            gc.disable()
            with notice("measureclust is compiling for its first use"):
                return super().compile_extra(func)
        finally:
            if collects:
                gc.enable()


class _Typing(typing.Context):
    """Remembers the types of operations on numbers, which numba works out anew at each sight."""

    def resolve_function_type(self, func: Any, args: Any, kws: Any) -> Any:
        if func in (operator.getitem, operator.setitem):
            is_plain = is_entry(*args[:2])
        else:
            is_plain = all(isinstance(kind, SCALAR | types.NumberClass) for kind in args)
        if is_plain and not kws and not isinstance(func, types.BoundFunction):
            may_allocate = getattr(ConfigStack.top_or_none(), "nrt", None)
            return self._resolve_plain(func, tuple(args), may_allocate)
        return super().resolve_function_type(func, args, kws)

    @functools.cache  # noqa: B019 (The one context lives as long as the process.)
    def _resolve_plain(self, func: Any, args: tuple[types.Type, ...], _: object) -> Any:
        return super().resolve_function_type(func, args, {})


class _Target(target_extension.CPU):
    pass


class _Contexts(CPUTarget):
    """Shallow copies of the CPU's contexts, which share their registries and machine code."""

    @cached_property
    def typing_context(self) -> Any:
        context = copy.copy(cpu_target.typing_context)
        context.__class__ = _Typing
        return context

    @cached_property
    def target_context(self) -> Any:
        codegen = copy.copy(cpu_target.target_context.codegen())
        codegen._library_class = LazyLibrary
        return cpu_target.target_context.subtarget(
            target=_Target, typing_context=self.typing_context, _internal_codegen=codegen
        )


class Compiled(CPUDispatcher):
    """A function that is compiled for this target."""

    targetdescr = _Contexts(_NAME)

    def __init__(self, function: Callable[..., Any], local_types: Any, options: Any) -> None:
        options = options | {"nopython": True, "no_cfunc_wrapper": True}
        super().__init__(function, local_types, options, _Pipeline)


class Callee(Compiled):
    """A function that only compiled code calls. It gets no wrapper and no machine code."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        options.pop("cache", None)
        super().__init__(
            function, options.pop("locals", {}), options | {"no_cpython_wrapper": True}
        )

    def add_overload(self, cres: Any) -> None:
        # The entry point is only the key by which callers find the code.
        key = object()
        self.targetctx.insert_user_function(key, cres.fndesc, [cres.library])
        self.overloads[tuple(cres.signature.args)] = cres._replace(entry_point=key)


target_extension.target_registry[_NAME] = _Target
target_extension.dispatcher_registry[_Target] = Compiled
target_extension.jit_registry[_Target] = lambda **options: functools.partial(Callee, **options)
