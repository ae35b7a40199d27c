// cuGetProcAddress itself.
#include <dlfcn.h>

#include "subjects/driver/raw.hpp"

namespace cts::raw {
namespace {

PFN_cuGetProcAddress_v12000 current_lookup() {
  void* const address = dlsym(cu().scope, "cuGetProcAddress_v2");
  if (address == nullptr) throw graphlet::MissingEntryPoint{"cuGetProcAddress_v2", 12000};
  return reinterpret_cast<PFN_cuGetProcAddress_v12000>(address);
}

struct FruitlessSearch {
  std::string_view name;
  const char* symbol;
  int version;
  CUdriverProcAddressQueryResult status;
};

const Axis<FruitlessSearch> fruitless_search{
    "search",
    {
        {"unknown_name", "cuGraphNoSuchCall", 12000, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND},
        {"version_too_low", "cuGraphLaunch", 9020, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT},
    }};

// Programs test for a call in this way, and then use whatever they were given.
CELL(driver, lookup_finds_nothing,
     matrix(fruitless_search).needs(Capability::lookup).checks(rule::lookup_reports_its_search)) {
  const FruitlessSearch& search = cell[fruitless_search];
  void* address = &address;
  CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SUCCESS;
  EXPECT_RESULT(current_lookup()(search.symbol, &address, search.version, 0, &status),
                CUDA_SUCCESS);
  EXPECT_EQ(address, nullptr);
  EXPECT_EQ(status, search.status);
}

CELL(driver, lookup_above_the_driver,
     matrix().needs(Capability::lookup).checks(rule::lookup_reports_its_search)) {
  void* address = nullptr;
  EXPECT_RESULT(current_lookup()("cuGraphLaunch", &address, cu().version + 1000, 0, nullptr),
                CUDA_ERROR_INVALID_VALUE);
}

// The CUDA runtime begins with this, and then uses only what it got.
CELL(driver, lookup_finds_itself,
     matrix().needs(Capability::lookup).checks(rule::entry_point_has_its_signature)) {
  void* lookup = nullptr;
  graphlet::check(current_lookup()("cuGetProcAddress", &lookup, 12000, 0, nullptr),
                  "look up cuGetProcAddress");
  ASSERT_NE(lookup, nullptr);

  void* get_version = nullptr;
  CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  graphlet::check(reinterpret_cast<PFN_cuGetProcAddress_v12000>(lookup)(
                      "cuDriverGetVersion", &get_version, 2020, 0, &status),
                  "look up cuDriverGetVersion");
  EXPECT_EQ(status, CU_GET_PROC_ADDRESS_SUCCESS);
  ASSERT_NE(get_version, nullptr);
  int version = 0;
  EXPECT_RESULT(reinterpret_cast<PFN_cuDriverGetVersion_v2020>(get_version)(&version),
                CUDA_SUCCESS);
  EXPECT_EQ(version, cu().version);
}

}  // namespace
}  // namespace cts::raw
