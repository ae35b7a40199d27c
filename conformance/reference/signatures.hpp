// Signatures that cudaTypedefs.h hides, or has only in later toolkits.
#pragma once

#include <cuda.h>

#include <cstddef>

using PFN_cuCtxGetDevice_v13000 = CUresult (*)(CUdevice*, CUcontext);
using PFN_cuCtxSynchronize_v13000 = CUresult (*)(CUcontext);
using PFN_cuGraphInstantiate_v10000 = CUresult (*)(CUgraphExec*, CUgraph, CUgraphNode*, char*,
                                                   std::size_t);
using PFN_cuGraphInstantiate_v11000 = PFN_cuGraphInstantiate_v10000;
using PFN_cuGraphNodeGetParams_v13020 = CUresult (*)(CUgraphNode, CUgraphNodeParams*);
using PFN_cuStreamBeginCapture_v10000 = CUresult (*)(CUstream);
