"""No list of nodes or edges is cut short. https://github.com/NVIDIA/cuda-python/issues/2529"""

from cuda.core.graph import GraphDefinition
from support import device

device.set_current()
graph = GraphDefinition()
hub = graph.empty()
fan = {hub.join() for _ in range(200)}
sink = graph.join(*fan)
alone = {graph.empty() for _ in range(98)}

assert graph.nodes() == {hub, sink} | fan | alone, "nodes() is cut short"
edges = {(hub, node) for node in fan} | {(node, sink) for node in fan}
assert graph.edges() == edges, "edges() is cut short"
assert set(hub.succ) == set(sink.pred) == fan, "a node's neighbours are cut short"
assert all(node in hub.succ and node in sink.pred for node in fan), "a neighbour is not found"
