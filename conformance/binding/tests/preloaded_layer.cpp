// A layer for LD_PRELOAD that defines one symbol. It drops each launch if DROP_LAUNCHES is set.
#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>

#include <cstdlib>

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  static const auto next =
      reinterpret_cast<PFN_cuGraphLaunch_v10000>(dlsym(RTLD_NEXT, "cuGraphLaunch"));
  return std::getenv("DROP_LAUNCHES") != nullptr ? CUDA_SUCCESS : next(hGraphExec, hStream);
}
