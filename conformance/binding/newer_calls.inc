// Each graph call that a supported cuda.h may lack, as CTS_NEWER_CALL(name without "cu", version,
// parameters).

CTS_NEWER_CALL(GraphExecGetId, 13010, CUgraphExec, unsigned*)
CTS_NEWER_CALL(GraphGetId, 13010, CUgraph, unsigned*)
CTS_NEWER_CALL(GraphNodeGetContainingGraph, 13010, CUgraphNode, CUgraph*)
CTS_NEWER_CALL(GraphNodeGetLocalId, 13010, CUgraphNode, unsigned*)
CTS_NEWER_CALL(GraphNodeGetToolsId, 13010, CUgraphNode, unsigned long long*)
