"""Compile one element-wise function for the host."""

import ctypes

from perceptron_lab.training.jit.codegen.builder import INTEGER, POINTER, Builder, Specialization
from perceptron_lab.training.jit.codegen.control import define_function, emit_return
from perceptron_lab.training.jit.codegen.memory import Region, Scratch
from perceptron_lab.training.jit.codegen.target import compile_module, get_host_target
from perceptron_lab.training.jit.codegen.tensors import Matrix

HOST = get_host_target()


def apply_compiled(function, values):
    def trace_body(pointer):
        column = Matrix(Region.from_strides(Scratch(pointer), pointer, 0, (len(values), 1), (1, 1)))
        column[:] = function(column)
        emit_return(builder, 0)

    builder, result = Builder(HOST, values.dtype, Specialization.INLINE), values.copy()
    define_function(builder, trace_body, [POINTER], INTEGER, "apply")
    engine = compile_module(builder.format_module(), HOST)
    ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)(engine.get_function_address("apply"))(result.ctypes.data)
    return result
