"""Writes an ONNX graph from ordinary expressions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError

OPSET = 18
PROBABILITIES, MEAN, DEVIATION = "probabilities", "mean", "deviation"
MEMORY, NEXT_MEMORY = "memory", "next_memory"
_MOST_BYTES = 2_000_000_000
"""Of constants. A protocol buffer ends at 2 GiB."""


class Port(NamedTuple):
    """An input or an output. A batch axis comes before its `shape`."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    is_optional: bool = False


class Value:
    """A tensor whose first axis is the batch."""

    def __init__(self, graph: "Graph", name: str) -> None:
        self.graph, self.name = graph, name

    def op(self, kind: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.op(kind, self, *others, **attributes)

    def __add__(self, other: Any) -> "Value":
        return self.op("Add", other)

    def __sub__(self, other: Any) -> "Value":
        return self.op("Sub", other)

    def __rsub__(self, other: Any) -> "Value":
        return self.graph.op("Sub", other, self)

    def __mul__(self, other: Any) -> "Value":
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> "Value":
        return self.op("Div", other)

    def cast(self, dtype: Any) -> "Value":
        return self.op("Cast", to=_element_type(dtype))

    def reshape(self, *shape: int) -> "Value":
        """The shape of one sample."""
        return self.op("Reshape", [0, *shape])

    def cut(self, start: int, stop: int) -> "Value":
        """Along the last axis."""
        return self.op("Slice", [start], [stop], [-1])

    def take(self, indices: Any, axis: int = -1) -> "Value":
        return self.op("Gather", np.asarray(indices, np.int64), axis=axis)


class Graph:
    """Python's own numbers become float32 and int64 constants. NumPy's keep their type."""

    def __init__(self) -> None:
        self.inputs: list[Port] = []
        self.outputs: list[Port] = []
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._count = self._bytes = 0

    def input(self, port: Port) -> Value:
        self.inputs.append(port)
        return Value(self, port.name)

    def optional_input(self, name: str, default: Array) -> Value:
        """`default` is a batch of one. An initializer would make onnxruntime warn at each load."""
        given = self.input(Port(name, default.dtype.name, default.shape[1:], is_optional=True))

        def branch(kind: str, source: Value) -> GraphProto:
            result = _declared(Port(self._new_name(), default.dtype.name, default.shape[1:]), None)
            node = helper.make_node(kind, [source.name], [result.name])
            return helper.make_graph([node], kind, [], [result])

        return given.op("OptionalHasElement").op(
            "If",
            then_branch=branch("OptionalGetElement", given),
            else_branch=branch("Identity", self._value(default)),
        )

    def output(self, name: str, value: Value, size: int) -> None:
        self.outputs.append(Port(name, "float32", (size,)))
        self._nodes.append(helper.make_node("Identity", [value.name], [name]))

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Value:
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, results: int, *inputs: Any, **attributes: Any) -> list[Value]:
        names = [self._new_name() for _ in range(results)]
        sources = [self._value(each).name for each in inputs]
        self._nodes.append(helper.make_node(kind, sources, names, **attributes))
        return [Value(self, name) for name in names]

    def join(self, parts: Sequence[Value], axis: int = -1) -> Value:
        return parts[0] if len(parts) == 1 else self.op("Concat", *parts, axis=axis)

    def repeated(self, sample: Array) -> Value:
        """The same for each sample of the batch."""
        batch = Value(self, self.inputs[0].name).op("Shape", end=1)
        return self.op("Expand", sample[None], batch.op("Concat", [*sample.shape], axis=0))

    def zeros(self, *shape: int) -> Value:
        return self.repeated(np.zeros(shape, np.float32))

    def proto(self) -> GraphProto:
        inputs, outputs = ([*map(_declared, each)] for each in (self.inputs, self.outputs))
        return helper.make_graph(self._nodes, "policy", inputs, outputs, self._constants)

    def _value(self, given: Any) -> Value:
        if isinstance(given, Value):
            return given
        array = np.asarray(given, np.float32 if type(given) is float else None)
        self._bytes += array.nbytes
        if self._bytes > _MOST_BYTES:
            raise TeamlensError("This policy is larger than the 2 GB that an ONNX file can hold.")
        self._constants.append(numpy_helper.from_array(array, self._new_name()))
        return Value(self, self._constants[-1].name)

    def _new_name(self) -> str:
        self._count += 1
        return f"#{self._count}"


def _element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _declared(port: Port, batch: str | None = "batch") -> ValueInfoProto:
    kind = helper.make_tensor_type_proto(_element_type(port.dtype), [batch, *port.shape])
    return helper.make_value_info(
        port.name, helper.make_optional_type_proto(kind) if port.is_optional else kind
    )
