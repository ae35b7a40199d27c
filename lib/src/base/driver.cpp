#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <mutex>
#include <string>
#include <string_view>

namespace graphlet {
namespace {

Driver current_table;
std::atomic<bool> table_filled;

constexpr const char* table_names[] = {
#define GRAPHLET_ENTRY_POINT(name, version) "cu" #name,
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT
};

/// The symbol that has the table's signature of `name`. cuda.h cannot tell, because the symbol that
/// it binds differs between toolkits.
std::string symbol_of(const std::string& name) {
  // clang-format off
  static constexpr std::string_view second_versions[] = {
      "cuArray3DCreate", "cuArray3DGetDescriptor", "cuCtxPopCurrent", "cuCtxPushCurrent",
      "cuDeviceGetUuid", "cuDevicePrimaryCtxRelease", "cuEventDestroy", "cuGraphAddDependencies",
      "cuGraphAddKernelNode", "cuGraphAddNode", "cuGraphExecKernelNodeSetParams",
      "cuGraphExecUpdate", "cuGraphGetEdges", "cuGraphKernelNodeGetParams",
      "cuGraphKernelNodeSetParams", "cuGraphNodeGetDependencies", "cuGraphNodeGetDependentNodes",
      "cuGraphRemoveDependencies", "cuMemAlloc", "cuMemAllocPitch", "cuMemFree", "cuMemGetInfo",
      "cuMemHostRegister", "cuMemcpy2DAsync", "cuMemcpy3DAsync", "cuMemcpyAtoHAsync",
      "cuMemcpyDtoDAsync", "cuMemcpyDtoHAsync", "cuMemcpyHtoAAsync", "cuMemcpyHtoDAsync",
      "cuStreamBatchMemOp", "cuStreamBeginCapture", "cuStreamDestroy",
      "cuStreamUpdateCaptureDependencies",
  };
  // clang-format on
  if (name == "cuStreamGetCaptureInfo") return name + "_v3";
  return std::ranges::count(second_versions, name) != 0 ? name + "_v2" : name;
}

const link_map* object_of(void* address) {
  Dl_info info{};
  void* object = nullptr;
  dladdr1(address, &info, &object, RTLD_DL_LINKMAP);
  return static_cast<const link_map*>(object);
}

/// Whether dlsym meets the object that defines `first` before the one that defines `second`.
/// A scope's own object comes first, and the rest in the order of their loading.
bool comes_before(void* scope, void* first, void* second) {
  if (first == nullptr || second == nullptr) return first != nullptr;
  const link_map* own = nullptr;
  dlinfo(scope, RTLD_DI_LINKMAP, &own);
  const link_map* one = object_of(first);
  const link_map* const other = object_of(second);
  if (one == other || other == own) return false;
  if (one == own) return true;
  while (one != nullptr && one != other) one = one->l_next;
  return one != nullptr;
}

/// See Driver::scope. Only one driver can stand under the process's layers, and if the process has
/// a libcuda.so.1, it is that one.
void* scope_of(void* library, const std::string& path) {
  static std::atomic<void*> under_layers;
  void* const process = dlopen(nullptr, RTLD_NOW);
  bool has_layers = dlsym(process, "cuGetProcAddress_v2") != nullptr ||
                    dlsym(process, "cuGetProcAddress") != nullptr;
  for (const char* name : table_names) {
    has_layers = has_layers || dlsym(process, symbol_of(name).c_str()) != nullptr;
  }
  if (!has_layers) return library;

  void* const system = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  void* chosen = nullptr;
  under_layers.compare_exchange_strong(chosen, system != nullptr ? system : library);
  if (under_layers != library) return library;
  dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);  // A layer finds the driver through RTLD_NEXT.
  return process;
}

template <class Function>
void fill(const Driver& table, Function& entry, const char* name, int version, Function fallback) {
  void* const address = find_entry_point(table, name, version, symbol_of(name).c_str());
  entry = address != nullptr ? reinterpret_cast<Function>(address) : fallback;
}

void* open_library(const std::string& path) {
  // dlopen would take that for the program itself.
  if (path.empty())
    throw Error{CUDA_ERROR_INVALID_VALUE, "cannot load a driver: its path is empty"};
  if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  // dlerror() names the file that it could not find, which may be one that the driver needs.
  const std::string cause = dlerror();
  const bool absent = cause.starts_with(path + ": cannot open shared object file") &&
                      cause.ends_with("No such file or directory");
  throw Error{absent ? CUDA_ERROR_FILE_NOT_FOUND : CUDA_ERROR_SHARED_OBJECT_INIT_FAILED,
              "cannot load the CUDA driver: " + cause};
}

[[gnu::cold, gnu::noinline]] void load_default_driver() {
  static std::mutex loading;
  const std::scoped_lock lock{loading};
  if (table_filled) return;
  const char* path = std::getenv("GRAPHLET_DRIVER");
  use_driver(load_driver(path != nullptr && *path != '\0' ? path : "libcuda.so.1"));
}

}  // namespace

void* find_entry_point(const Driver& table, const char* name, int version, const char* symbol) {
  void* const exported = dlsym(table.scope, symbol);
  void* const current = dlsym(table.scope, "cuGetProcAddress_v2");
  void* const original = dlsym(table.scope, "cuGetProcAddress");
  void* const lookup = comes_before(table.scope, original, current) ? original : current;
  if (comes_before(table.scope, exported, lookup)) {
    return version <= table.version ? exported : nullptr;
  }
  // Asked for a version above its own, a layer may give a stub or an older signature. One that has
  // cuGetProcAddress is of CUDA 11.3 at least.
  if (lookup == nullptr || version > std::max(table.version, 11030)) return nullptr;

  void* address = nullptr;
  CUdriverProcAddressQueryResult status{};
  const cuuint64_t flags = CU_GET_PROC_ADDRESS_LEGACY_STREAM;
  const CUresult result = lookup == current ? reinterpret_cast<PFN_cuGetProcAddress_v12000>(lookup)(
                                                  name, &address, version, flags, &status)
                                            : reinterpret_cast<PFN_cuGetProcAddress_v11030>(lookup)(
                                                  name, &address, version, flags);
  return result == CUDA_SUCCESS ? address : nullptr;
}

Driver load_driver(const std::string& path) {
  Driver table{};
  table.library = open_library(path);
  table.scope = scope_of(table.library, path);

  table.version = 2020;  // Enough to ask for the true one.
  fill(table, table.DriverGetVersion, "cuDriverGetVersion", 2020, {});
  if (table.DriverGetVersion == nullptr) {
    throw Error{CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND,
                path +
                    " is not a CUDA driver: it does not export cuGetProcAddress with a "
                    "cuDriverGetVersion behind it, nor that function itself"};
  }
  check(table.DriverGetVersion(&table.version), "read the version of " + path);

#define GRAPHLET_ENTRY_POINT(name, version)   \
  fill<PFN_cu##name##_v##version>(            \
      table, table.name, "cu" #name, version, \
      [](auto...) -> CUresult { throw MissingEntryPoint{"cu" #name, version}; });
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT
  fill(table, table.GraphNodeGetParams, "cuGraphNodeGetParams", 13020, {});
  return table;
}

void use_driver(const Driver& table) {
  current_table = table;
  table_filled.store(true, std::memory_order_release);
}

const Driver& driver() {
  if (!table_filled.load(std::memory_order_acquire)) load_default_driver();
  return current_table;
}

std::string result_name(CUresult result) {
  const char* name = nullptr;
  try {
    if (table_filled && current_table.GetErrorName(result, &name) == CUDA_SUCCESS) return name;
  } catch (const MissingEntryPoint&) {  // NOLINT(bugprone-empty-catch): the number will do
  }
  return "CUresult " + std::to_string(result);
}

}  // namespace graphlet
