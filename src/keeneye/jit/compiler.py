"""Numba's compiler, cut down to what kernels need so that it takes a fraction of the time.

Numba treats each function as a program of its own, with reference counts. Here a helper stops at
LLVM IR, and only an entry kernel, linked with its helpers, becomes machine code.
"""

import functools
from collections.abc import Callable
from copy import copy
from typing import Any

from llvmlite import binding
from numba.core import (
    analysis,
    cgutils,
    codegen,
    compiler,
    compiler_machinery,
    datamodel,
    imputils,
    ir,
    lowering,
    targetconfig,
    typed_passes,
    types,
    untyped_passes,
)
from numba.extending import models, register_model

from keeneye.core.collector import collector_paused

_UNNEEDED_PASSES = (
    untyped_passes.IRProcessing,  # Later passes repeat it.
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    typed_passes.NopythonRewrites,  # It fuses arithmetic on whole arrays, which allocates.
    typed_passes.IRLegalization,  # It marks where references are dropped.
    typed_passes.AnnotateTypes,
)


class _RememberedFunction(types.Function):  # type: ignore[misc]
    """An operator or a built-in function that is resolved once for each list of argument types.

    Numba tries every overload of `+` at each `+`, on each round of typing, and again to lower it.
    """

    def __init__(self, templates: Any) -> None:
        super().__init__(templates)
        self._signatures: dict[Any, Any] = {}

    def get_call_type(self, context: Any, given: Any, named: Any) -> Any:
        key = *given, *dict(named).items()
        if key not in self._signatures:
            self._signatures[key] = super().get_call_type(context, given, named)
        return self._signatures[key]


register_model(_RememberedFunction)(models.OpaqueModel)
_remembered = functools.cache(_RememberedFunction)


def _remembering(typing_context: Any) -> Any:
    """A copy of Numba's typing context, whose functions are `_RememberedFunction`s."""

    def resolve_value_type(value: Any) -> Any:
        found = typing_context.resolve_value_type(value)
        return _remembered(found.templates) if type(found) is types.Function else found

    own = copy(typing_context)
    own.resolve_value_type = resolve_value_type
    return own


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(compiler_machinery.FunctionPass):  # type: ignore[misc]
    """A compiler pass that makes array indices unsigned, so that none counts from the end.

    Numba tests each signed index for being negative, which in scalar code costs more than the load.
    As an unsigned number, a negative index is out of bounds, and bounds checks catch it.
    """

    _name = "keeneye_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, signature in list(state.calltypes.items()):
            reads = getattr(node, "op", "") in ("getitem", "static_getitem")
            writes = isinstance(node, ir.SetItem | ir.StaticSetItem)
            if signature and (reads or writes) and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                del state.calltypes[node]
                state.calltypes[node] = signature.replace(args=(array, _unsigned(index), *value))
        return True


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.Tuple([_unsigned(each) for each in index])
    return types.uintp if isinstance(index, types.Integer) else index


class _WholeArguments(tuple[Any, ...]):
    """The argument types of an inlined helper, which takes each argument as one LLVM value.

    Numba passes every field of every array in a tuple on its own: hundreds for a lit scene. That
    lets LLVM drop those that a real call does not use, but in an inlined call it only costs time.
    """


class _WholePacker:
    """Stands in for Numba's `ArgPacker`."""

    def __init__(self, context: Any, given: _WholeArguments) -> None:
        self.argument_types = tuple(map(context.get_value_type, given))

    def as_arguments(self, _builder: Any, values: Any) -> Any:
        return values

    from_arguments = as_arguments

    def assign_names(self, _values: Any, _names: Any) -> None:
        pass


def _packer(context: Any, given: Any) -> Any:
    if isinstance(given, _WholeArguments):
        return _WholePacker(context, given)
    return datamodel.ArgPacker(context.data_model_manager, given)


def _caller_of(helper: Any, libraries: Any) -> Any:
    """Lowers calls to a helper. An error passes straight up, as no kernel catches one."""

    def call(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        with builder.goto_entry_block():
            result = builder.alloca(context.get_return_type(helper.restype))
        packed = context.get_arg_packer(helper.argtypes).as_arguments(builder, given)
        function, error = context.declare_function(builder.module, helper), builder.function.args[1]
        code = builder.call(function, [result, error, *packed])
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, code)):
            builder.ret(code)
        return context.get_returned_value(builder, helper.restype, builder.load(result))

    if isinstance(helper.restype, types.Optional):  # Its None is told by the code.
        return imputils.user_function(helper, libraries)
    call.libs = libraries  # type: ignore[attr-defined]
    return call


class _Lower(lowering.Lower):  # type: ignore[misc]
    def init(self) -> None:
        super().init()
        if self.fndesc.inline:
            self.fndesc.argtypes = _WholeArguments(self.fndesc.argtypes)

    def emit_environment_object(self) -> None:
        """Only Python's wrapper needs one, and it declares its own."""

    def _find_singly_assigned_variable(self) -> None:
        """Chooses the variables that need no memory: those set once, before all their uses.

        Numba takes only those of one block. LLVM would split each copy of any other tuple into its
        fields, and then join them up again.
        """
        dominators = analysis.compute_cfg_from_blocks(self.func_ir.blocks).dominators()
        homes: dict[str, int] = {}
        stored = set()
        for label, block in self.blocks.items():  # in the order in which they are lowered
            for statement in block.body:
                names = [each.name for each in statement.list_vars()]
                if assigns := isinstance(statement, ir.Assign):
                    names.remove(target := statement.target.name)
                stored |= {each for each in names if homes.get(each) not in dominators[label]}
                if assigns:
                    stored |= {target} & homes.keys()
                    homes[target] = label
        self._singly_assigned_vars = homes.keys() - stored
        self._blk_local_varmap: dict[str, Any] = {}


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.BaseNativeLowering):  # type: ignore[misc]
    _name = "keeneye_lowering"
    lowering_class = _Lower


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Simplifies each function once, before any entry takes a copy of it.

        It unrolls no loop: one that calls a helper looks small until the helper is inlined.
        """
        module.data_layout = self._codegen._data_layout
        options = binding.create_pipeline_tuning_options(speed_level=3)
        options.loop_unrolling = False
        for function in module.functions:
            if not function.is_declaration:
                builder = binding.create_pass_builder(self._codegen._tm, options)
                builder.getFunctionPassManager().run(function, builder)


class _HelperLibrary(_Library):
    """Stops at LLVM IR. Numba would optimise each helper, with all that it calls, and make machine
    code that nothing runs; over the depth of the renderer's calls, that is most of the time."""

    def finalize(self) -> None:
        self._finalized = True


class _EntryLibrary(_Library):
    """Links each helper once, and optimises them all together."""

    _linking_libraries: list[Any]

    def finalize(self) -> None:
        functions = self._final_module.functions
        self._exported = {each.name for each in functions if not each.is_declaration}
        reached = list(dict.fromkeys(self._linking_libraries))
        for library in reached:  # The list grows as it is walked.
            if isinstance(library, _HelperLibrary):
                reached += [
                    n for n in dict.fromkeys(library._linking_libraries) if n not in reached
                ]
        if helpers := [each for each in reached if isinstance(each, _HelperLibrary)]:
            self._final_module.link_in(_linked(helpers))
        self._linking_libraries = [each for each in reached if each not in helpers]
        super().finalize()

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.name not in self._exported:
                function.linkage = binding.Linkage.internal
        # The usual passes are quicker on what is left once the helpers' tuples are taken apart.
        early = binding.create_new_module_pass_manager()
        early.add_always_inliner_pass()
        early.add_sroa_pass()
        early.add_instruction_combine_pass()
        early.add_simplify_cfg_pass()
        early.add_dead_arg_elimination_pass()
        early.run(self._final_module, self._codegen._pass_builder())
        passes, builder = self._codegen._module_pass_manager(
            loop_vectorize=False, slp_vectorize=False, opt=2
        )
        passes.run(self._final_module, builder)

    def _get_module_for_linking(self) -> Any:
        """What is stored beside the machine code: only its names, as nothing links to an entry."""
        variables, common = self._final_module.global_variables, binding.Linkage.common
        names = [*self._exported, *(each.name for each in variables if each.linkage == common)]
        return binding.parse_assembly("".join(f'@"{name}" = global i8 0\n' for name in names))


def _linked(helpers: list[_HelperLibrary]) -> Any:
    """One new module of them all. It is joined by halves, as each link reads all of its target."""
    if len(helpers) == 1:
        return helpers[0]._final_module.clone()
    module = _linked(helpers[: len(helpers) // 2])
    module.link_in(_linked(helpers[len(helpers) // 2 :]))
    return module


class _Compiler(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        state = self.state
        context = state.targetctx  # this compilation's own copy
        state.typingctx = context.typing_context = _remembering(state.typingctx)
        context.get_arg_packer = functools.partial(_packer, context)
        # Numba's own functions, such as `max`, are compiled once for each state of these flags.
        inherited = targetconfig.ConfigStack().top()
        inherited.forceinline = inherited.no_cpython_wrapper = True
        inherited.release_gil = False

        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        passes.add_pass_after(_UnsignedIndices, typed_passes.NoPythonSupportedFeatureValidation)
        passes.add_pass_after(_Lowering, typed_passes.NativeLowering)
        dropped = (*_UNNEEDED_PASSES, typed_passes.NativeLowering)
        passes.passes = [each for each in passes.passes if each[0] not in dropped]
        passes.finalize()
        return [passes]


class HelperCompiler(_Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.library = _HelperLibrary(context.codegen(), function.__name__)
        context.get_executable = lambda *_: object()  # Numba needs only a key for the function.
        context.insert_user_function = lambda key, helper, libraries: context._defns[key].append(
            _caller_of(helper, libraries), helper.argtypes
        )
        return super().compile_extra(function)


class EntryCompiler(_Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _EntryLibrary(self.state.targetctx.codegen(), function.__name__)
        self.state.library.enable_object_caching()
        with collector_paused():
            return super().compile_extra(function)
