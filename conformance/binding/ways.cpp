#include "binding/ways.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <graphlet/driver.hpp>

#define CTS_SPELL(symbol) #symbol
#define CTS_SPELL_AS_BOUND(name) CTS_SPELL(name)

namespace cts {
namespace {

struct TableEntry {
  const char* name;
  int version;
  const char* symbol;  ///< The one that this cuda.h binds.
};

constexpr TableEntry table_entries[] = {
#define GRAPHLET_ENTRY_POINT(name, version) {"cu" #name, version, CTS_SPELL_AS_BOUND(cu##name)},
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT
};

void* exported(const char* symbol) { return dlsym(graphlet::driver().scope, symbol); }

/// The cuGetProcAddress that a program gets, in its newer form if the driver has that.
void* lookup_function() {
  void* const current = exported("cuGetProcAddress_v2");
  return current != nullptr ? current : exported("cuGetProcAddress");
}

void* look_up(const char* name, int version, cuuint64_t flags) {
  void* const lookup = lookup_function();
  if (lookup == nullptr) return nullptr;
  void* address = nullptr;
  CUdriverProcAddressQueryResult status{};
  const CUresult result =
      lookup == exported("cuGetProcAddress_v2")
          ? reinterpret_cast<PFN_cuGetProcAddress_v12000>(lookup)(name, &address, version, flags,
                                                                  &status)
          : reinterpret_cast<PFN_cuGetProcAddress_v11030>(lookup)(name, &address, version, flags);
  return result == CUDA_SUCCESS ? address : nullptr;
}

/// Empty for null.
std::string file_holding(void* address) {
  Dl_info info{};
  return address != nullptr && dladdr(address, &info) != 0 ? info.dli_fname : "";
}

/// Whether a layer's symbol was bound in preference to what cuGetProcAddress gives.
bool is_overridden(const TableEntry& entry) {
  void* const symbol = exported(entry.symbol);
  return symbol != nullptr &&
         symbol == graphlet::find_entry_point(graphlet::driver(), entry.name, entry.version,
                                              entry.symbol) &&
         symbol != look_up(entry.name, entry.version, CU_GET_PROC_ADDRESS_LEGACY_STREAM);
}

}  // namespace

void* (*find_address)(const Signature&, Way, int) = [](const Signature& signature, Way way,
                                                       int version) {
  if (way.as_symbol) return exported(signature.symbol_for(way).c_str());
  return look_up(signature.name.c_str(), version,
                 way.per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                : CU_GET_PROC_ADDRESS_LEGACY_STREAM);
};

std::string why_no_lookup() {
  if (lookup_function() == nullptr) return "the driver does not export cuGetProcAddress";
  return std::ranges::any_of(table_entries, is_overridden)
             ? "the layer has only symbols, and cuGetProcAddress would pass it by"
             : "";
}

std::string why_no_symbols() {
  if (!why_no_lookup().empty()) return {};
  // The symbols of a driver that a layer merely links would pass the layer by.
  const std::string front = file_holding(lookup_function());
  const auto is_in_front = [&](const TableEntry& entry) {
    return file_holding(exported(entry.symbol)) == front;
  };
  return std::ranges::any_of(table_entries, is_in_front)
             ? ""
             : "the driver exports only cuGetProcAddress";
}

std::string preloaded_layer() {
  const graphlet::Driver& table = graphlet::driver();
  const link_map* driver = nullptr;
  if (table.scope == table.library || dlinfo(table.library, RTLD_DI_LINKMAP, &driver) != 0)
    return {};
  // Files are compared, not addresses, because a layer may replace dlsym too.
  const auto layer_defining = [&](const char* symbol) {
    const std::string file = file_holding(exported(symbol));
    return file != driver->l_name ? file : "";
  };
  std::string layer = layer_defining("cuGetProcAddress_v2");
  if (layer.empty()) layer = layer_defining("cuGetProcAddress");
  for (const TableEntry& entry : table_entries) {
    if (layer.empty()) layer = layer_defining(entry.symbol);
  }
  return layer;
}

}  // namespace cts
