// Signatures that cudaTypedefs.h hides, or has only in later toolkits.
#pragma once

#include <cuda.h>

#include <cstddef>

using PFN_cuCtxGetDevice_v13000 = CUresult (*)(CUdevice*, CUcontext);
using PFN_cuCtxSynchronize_v13000 = CUresult (*)(CUcontext);
using PFN_cuGraphExecGetId_v13010 = CUresult (*)(CUgraphExec, unsigned*);
using PFN_cuGraphGetId_v13010 = CUresult (*)(CUgraph, unsigned*);
using PFN_cuGraphNodeGetContainingGraph_v13010 = CUresult (*)(CUgraphNode, CUgraph*);
using PFN_cuGraphNodeGetLocalId_v13010 = CUresult (*)(CUgraphNode, unsigned*);
using PFN_cuGraphNodeGetToolsId_v13010 = CUresult (*)(CUgraphNode, unsigned long long*);
using PFN_cuGraphInstantiate_v10000 = CUresult (*)(CUgraphExec*, CUgraph, CUgraphNode*, char*,
                                                   std::size_t);
using PFN_cuGraphInstantiate_v11000 = PFN_cuGraphInstantiate_v10000;
using PFN_cuGraphNodeGetParams_v13020 = CUresult (*)(CUgraphNode, CUgraphNodeParams*);
using PFN_cuStreamBeginCapture_v10000 = CUresult (*)(CUstream);
using PFN_cuLaunchHostFunc_v13010 = CUresult (*)(CUstream, CUhostFn, void*, unsigned);
using PFN_cuMemDiscardBatchAsync_v13000 = CUresult (*)(CUdeviceptr*, std::size_t*, std::size_t,
                                                       unsigned long long, CUstream);
using PFN_cuMemPrefetchBatchAsync_v13000 = CUresult (*)(CUdeviceptr*, std::size_t*, std::size_t,
                                                        CUmemLocation*, std::size_t*, std::size_t,
                                                        unsigned long long, CUstream);
using PFN_cuMemcpyBatchAsync_v13000 = CUresult (*)(CUdeviceptr*, CUdeviceptr*, std::size_t*,
                                                   std::size_t, CUmemcpyAttributes*, std::size_t*,
                                                   std::size_t, CUstream);
using PFN_cuMemcpy3DBatchAsync_v13000 = CUresult (*)(std::size_t, CUDA_MEMCPY3D_BATCH_OP*,
                                                     unsigned long long, CUstream);
using PFN_cuMemcpyWithAttributesAsync_v13020 = CUresult (*)(CUdeviceptr, CUdeviceptr, std::size_t,
                                                            CUmemcpyAttributes*, CUstream);
using PFN_cuMemcpy3DWithAttributesAsync_v13020 = CUresult (*)(CUDA_MEMCPY3D_BATCH_OP*,
                                                              unsigned long long, CUstream);
