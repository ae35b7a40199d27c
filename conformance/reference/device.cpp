#include "reference/device.hpp"

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace reference {
namespace {

bool initialised = false;

/// A number from the environment, and what is wrong with it, if anything.
struct Setting {
  Setting(const char* variable, int fallback, int least, int most) : value{fallback} {
    const char* set = std::getenv(variable);
    if (set == nullptr || *set == '\0') return;
    int number = 0;
    const char* end = set + std::strlen(set);
    if (std::from_chars(set, end, number).ptr == end && number >= least && number <= most) {
      value = number;
    } else {
      std::snprintf(complaint, sizeof complaint, "%s is \"%.20s\", not a number from %d to %d",
                    variable, set, least, most);
    }
  }

  int value;
  char complaint[128]{};
};

const Setting version_setting{"GRAPHLET_REFERENCE_VERSION", 13000, 11030, 13020};
const Setting architecture_setting{"GRAPHLET_REFERENCE_ARCH", 90, 75, 129};

int device_attribute(CUdevice_attribute attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return architecture() / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      return architecture() % 10;
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH:
      return architecture() >= 90 ? 1 : 0;
    case CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT:
      return architecture() >= 90 ? 4 : 1;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return multiprocessors;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
      return max_threads_per_multiprocessor;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
      return max_blocks_per_multiprocessor;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
      return max_threads_per_block;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
      return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH:
      return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
      return UINT16_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
      return default_shared_limit;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
      return max_shared_limit;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
      return 32;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT:
      return 512;
    case CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE:
      return architecture() >= 80 ? 128 << 20 : 0;
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
      return 1;
    default:
      constexpr int last_attribute = 148;  // Of CUDA 13.1.
      require(
          attribute > 0 && attribute <= std::max<int>(CU_DEVICE_ATTRIBUTE_MAX - 1, last_attribute),
          "there is no such attribute");
      return 0;
  }
}

}  // namespace

int driver_version() { return version_setting.value; }
int architecture() { return architecture_setting.value; }
bool is_initialised() { return initialised; }

void check_device(CUdevice device) {
  require(device == 0, CUDA_ERROR_INVALID_DEVICE, "there is only device 0");
}

ENTRY_POINT(Init, 2000, unsigned flags) {
  require(flags == 0, "the flags must be 0");
  for (const Setting* setting : {&version_setting, &architecture_setting}) {
    require(setting->complaint[0] == '\0', setting->complaint);
  }
  initialised = true;
}

ENTRY_POINT(DriverGetVersion, 2020, int* version) { at(version) = driver_version(); }

ENTRY_POINT(DeviceGet, 2000, CUdevice* device, int ordinal) {
  check_device(ordinal);
  at(device) = ordinal;
}

ENTRY_POINT(DeviceGetName, 2000, char* name, int length, CUdevice device) {
  check_device(device);
  require(length > 0, "there is no room for the name");
  std::snprintf(&at(name), length, "Graphlet reference (CPU)");
}

ENTRY_POINT(DeviceGetUuid, 11040, CUuuid* uuid, CUdevice device) {
  check_device(device);
  at(uuid) = {"Graphlet on CPU"};
}

ENTRY_POINT(DeviceGetAttribute, 2000, int* value, CUdevice_attribute attribute, CUdevice device) {
  check_device(device);
  at(value) = device_attribute(attribute);
}

}  // namespace reference
