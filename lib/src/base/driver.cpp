#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <mutex>
#include <string_view>

namespace graphlet {
namespace {

Driver current_table;
std::atomic<bool> table_filled;

/// Looks entry points up in one library, each at the version whose signature we call.
class Resolver {
 public:
  Resolver(void* library, const std::string& path)
      : current_{reinterpret_cast<PFN_cuGetProcAddress_v12000>(
            dlsym(library, "cuGetProcAddress_v2"))},
        original_{
            reinterpret_cast<PFN_cuGetProcAddress_v11030>(dlsym(library, "cuGetProcAddress"))} {
    if (current_ == nullptr && original_ == nullptr) {
      throw Error{CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND,
                  path + " is not a CUDA driver: it does not export cuGetProcAddress"};
    }
  }

  template <class Function>
  void fill(Function& entry, const char* name, int version, Function fallback) const {
    void* address = nullptr;
    CUdriverProcAddressQueryResult status{};
    const CUresult result =
        current_ != nullptr
            ? current_(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &status)
            : original_(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM);
    entry = result == CUDA_SUCCESS && address != nullptr ? reinterpret_cast<Function>(address)
                                                         : fallback;
  }

 private:
  PFN_cuGetProcAddress_v12000 current_;
  PFN_cuGetProcAddress_v11030 original_;
};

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

Driver load_driver(const std::string& path) {
  Driver table{};
  table.library = open_library(path);
  const Resolver resolver{table.library, path};

#define GRAPHLET_ENTRY_POINT(name, version) \
  resolver.fill<PFN_cu##name##_v##version>( \
      table.name, "cu" #name, version,      \
      [](auto...) -> CUresult { throw MissingEntryPoint{"cu" #name, version}; });
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT
  resolver.fill(table.GraphNodeGetParams, "cuGraphNodeGetParams", 13020, {});

  check(table.DriverGetVersion(&table.version), "read the version of " + path);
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
