// Calls of features that the reference driver does not model. They can be found, and then answer
// CUDA_ERROR_NOT_SUPPORTED, because cuda.core does not start on a driver that lacks one.
#include "reference/api.hpp"

namespace reference {
namespace {

constexpr auto not_modelled = [](auto... /*arguments*/) {
  refuse(CUDA_ERROR_NOT_SUPPORTED, "the reference driver does not have this feature");
};

}  // namespace

#define ABSENT_FEATURE(name, version)                  \
  static constexpr char name_of_##name[] = "cu" #name; \
  [[maybe_unused]] static const bool exported_##name = \
      Gate<name_of_##name, not_modelled, PFN_cu##name##_v##version>::publish(version);

ABSENT_FEATURE(CtxFromGreenCtx, 12040)
ABSENT_FEATURE(DeviceGetDevResource, 12040)
ABSENT_FEATURE(DeviceGetMemPool, 11020)
ABSENT_FEATURE(DevResourceGenerateDesc, 12040)
ABSENT_FEATURE(DevSmResourceSplitByCount, 12040)
ABSENT_FEATURE(GraphicsUnmapResources, 3000)
ABSENT_FEATURE(GraphicsUnregisterResource, 3000)
ABSENT_FEATURE(GreenCtxCreate, 12040)
ABSENT_FEATURE(GreenCtxDestroy, 12040)
ABSENT_FEATURE(GreenCtxStreamCreate, 12050)
ABSENT_FEATURE(IpcOpenEventHandle, 4010)
ABSENT_FEATURE(LinkDestroy, 5050)
ABSENT_FEATURE(MemImportFromShareableHandle, 10020)
ABSENT_FEATURE(MemPoolImportFromShareableHandle, 11020)
ABSENT_FEATURE(MemPoolImportPointer, 11020)
ABSENT_FEATURE(MemPoolSetAccess, 11020)
ABSENT_FEATURE(MipmappedArrayCreate, 5000)
ABSENT_FEATURE(MipmappedArrayDestroy, 5000)
ABSENT_FEATURE(MipmappedArrayGetLevel, 5000)
ABSENT_FEATURE(SurfObjectCreate, 5000)
ABSENT_FEATURE(SurfObjectDestroy, 5000)
ABSENT_FEATURE(TexObjectCreate, 5000)
ABSENT_FEATURE(TexObjectDestroy, 5000)

#undef ABSENT_FEATURE

}  // namespace reference
