"""A branch may not hold a host node. The refusal must not blame something else."""

from cuda.core.graph import GraphDefinition
from support import raises

graph = GraphDefinition()
error = raises(lambda: graph.if_then(graph.create_condition(1)).then.callback(int))
error = error or raises(graph.instantiate)

assert error, "it accepts a host node in a branch"
assert "device launch" not in str(error), f"a refusal blames a device launch, unasked ({error})"
