"""The processor to generate code for, and compilation of LLVM IR for it."""

from functools import cache
from typing import Any, NamedTuple


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str  # In LLVM's form, such as "+avx2,-avx512f".

    @property
    def vector_bytes(self) -> int:
        features = self.features.split(",")
        return 64 if "+avx512vl" in features else 32 if "+avx" in features else 16

    @property
    def register_count(self) -> int:
        return 16 if self.triple.startswith("x86") and self.vector_bytes < 64 else 32


@cache
def _load_llvm() -> Any:
    """Import llvmlite on first use, to keep `import perceptron_lab` fast."""
    from llvmlite import binding

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding


@cache
def get_host_target() -> Target:
    llvm = _load_llvm()
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


def parse_module(source: str, target: Target) -> tuple[Any, Any]:
    """Return the LLVM module for the IR `source`, and the machine that compiles it for `target`."""
    llvm = _load_llvm()
    # The tracer has already inlined, unrolled and vectorized, so only the back end runs.
    machine = llvm.Target.from_triple(target.triple).create_target_machine(target.cpu, target.features, opt=1, jit=True)
    module = llvm.parse_assembly(source, llvm.create_context())
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    return module, machine


def compile_module(source: str, target: Target) -> Any:
    """Return an execution engine for the IR `source`. Its code is valid until the engine is garbage-collected."""
    engine = _load_llvm().create_mcjit_compiler(*parse_module(source, target))
    engine.finalize_object()
    return engine
