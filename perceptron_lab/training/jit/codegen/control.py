"""Control flow for traced code: branches, loops and functions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from perceptron_lab.training.jit.codegen.builder import BOOLEAN, INTEGER, Builder, Function, Specialization, Type
from perceptron_lab.training.jit.codegen.values import SimdValue

type Index = Any  # An int if it is known at compile time, otherwise a `SimdValue`.
_FLUSH_TO_ZERO = 1 << 15  # A bit of the MXCSR register.


@contextmanager
def emit_if(condition: SimdValue) -> Iterator[None]:
    """Run the enclosed code if `condition` is true or nonzero."""
    builder, test = condition.builder, condition if condition.type == BOOLEAN else condition != 0
    body, end = builder.create_name("then"), builder.create_name("end")
    builder.append_line(f"br i1 {test.name}, label %{body}, label %{end}")
    builder.begin_block(body)
    with builder.enter_scope():
        yield
    builder.append_line(f"br label %{end}")
    builder.begin_block(end)


def emit_return(builder: Builder, value: Index) -> None:
    """Return `value`, an integer or a traced scalar. Code emitted after it is unreachable."""
    builder.append_line(f"ret {value.type} {value.name}" if isinstance(value, SimdValue) else f"ret i64 {value}")
    builder.begin_block(builder.create_name("unreachable"))


def emit_loop(builder: Builder, count: Index, carried: list[str] | None = None) -> Iterator[Index]:
    """Yield the index of a loop of `count` ≥ 1 iterations. The body updates the vectors in `carried` in place."""
    if isinstance(count, int) and (count <= 1 or builder.specialization is Specialization.UNROLLED):
        yield from range(count)
        return
    carried, before = carried if carried is not None else [], builder.function.block
    body, end = builder.create_name("loop"), builder.create_name("end")
    builder.append_line(f"br label %{body}")
    builder.begin_block(body)
    initial = ["0", *carried]
    names, first_line = [builder.create_name() for _ in initial], len(builder.function.lines)
    builder.function.lines += [""] * len(names)
    index, carried[:] = SimdValue(builder, INTEGER, names[0]), names[1:]
    yield index
    following = index + 1
    builder.append_line(f"br i1 {(following != count).name}, label %{body}, label %{end}")
    for i, (name, start, update) in enumerate(zip(names, initial, [following.name, *carried], strict=True)):
        sources = f"[{start}, %{before}], [{update}, %{builder.function.block}]"
        builder.function.lines[first_line + i] = f"{name} = phi {builder.vector_type if i else INTEGER} {sources}"
    builder.begin_block(end)


def define_function(
    builder: Builder, trace_body: Callable[..., None], types: Sequence[Type], result_type: Type, public_name: str = ""
) -> Callable[..., SimdValue]:
    """Trace `trace_body` on parameters of `types`, and return a function that emits a call to the result."""
    builder.stack.append(Function())
    trace_body(*[SimdValue(builder, type_, builder.add_parameter(type_)) for type_ in types])
    builder.append_line("unreachable")
    name = builder.end_function(result_type, public_name)

    def emit_call(*arguments: Any) -> SimdValue:
        operands = [SimdValue(builder, type_, "").convert_operand(x) for type_, x in zip(types, arguments, strict=True)]
        text = f"call {result_type} {name}({', '.join(f'{x.type} {x.name}' for x in operands)})"
        return SimdValue(builder, result_type, builder.emit_instruction(text))

    return emit_call


@contextmanager
def flush_subnormals(builder: Builder) -> Iterator[None]:
    """Round subnormal results to zero in the enclosed code on x86, where they are many times slower."""
    if not builder.target.triple.startswith("x86"):
        yield
        return
    saved, flushing = builder.emit_instruction("alloca i32"), builder.emit_instruction("alloca i32")
    builder.call_with_pointer("x86.sse.stmxcsr", saved)
    mode = SimdValue(builder, Type("i32"), builder.emit_instruction(f"load i32, ptr {saved}")) | _FLUSH_TO_ZERO
    builder.append_line(f"store i32 {mode.name}, ptr {flushing}")
    builder.call_with_pointer("x86.sse.ldmxcsr", flushing)
    yield
    builder.call_with_pointer("x86.sse.ldmxcsr", saved)


@contextmanager
def outline_code(builder: Builder) -> Iterator[None]:
    """Move the enclosed code into a shared function, if the specialization says so. It must `capture_value` inputs."""
    if builder.specialization in (Specialization.UNROLLED, Specialization.INLINE):
        yield
        return
    arguments: list[str] = []
    builder.stack.append(Function(arguments=arguments))
    yield
    builder.append_line("ret void")
    name = builder.end_function("void")
    builder.append_line(f"call void {name}({', '.join(arguments)})")


def capture_value(builder: Builder, value: Index) -> Index:
    """Return `value` for use in the current function: in an outlined one, as a new parameter."""
    arguments = builder.function.arguments
    if arguments is None:
        return value
    type_, name = (INTEGER, value) if isinstance(value, int) else (value.type, value.name)
    arguments.append(f"{type_} {name}")
    return SimdValue(builder, type_, builder.add_parameter(type_))


def capture_count(builder: Builder, count: int) -> Index:
    """As `capture_value`, but a loop of one iteration is omitted, unless the code is generic."""
    return capture_value(builder, count) if count > 1 or builder.specialization is Specialization.GENERIC else count
