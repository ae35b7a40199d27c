// The little of Vulkan 1.2's binary interface that a timeline semaphore takes, so that the suite
// builds without Vulkan's headers. tests/vulkan_abi_test.cpp compares it with them.
#pragma once

#include <array>
#include <cstdint>

namespace cts::vulkan {

using Handle = void*;
using Result = std::int32_t;  ///< Negative for an error.

inline constexpr std::uint32_t version_1_2 = (1U << 22U) | (2U << 12U);
inline constexpr std::uint32_t opaque_fd = 1;
inline constexpr std::uint32_t timeline = 1;
inline constexpr const char* semaphore_fd_extension = "VK_KHR_external_semaphore_fd";

struct ApplicationInfo {
  std::uint32_t type = 0;
  const void* next = nullptr;
  const char* application_name = nullptr;
  std::uint32_t application_version = 0;
  const char* engine_name = nullptr;
  std::uint32_t engine_version = 0;
  std::uint32_t api_version = version_1_2;
};

struct InstanceCreateInfo {
  std::uint32_t type = 1;
  const void* next = nullptr;
  std::uint32_t flags = 0;
  const ApplicationInfo* application = nullptr;
  std::uint32_t layer_count = 0;
  const char* const* layers = nullptr;
  std::uint32_t extension_count = 0;
  const char* const* extensions = nullptr;
};

struct PhysicalDeviceIDProperties {
  std::uint32_t type = 1000071004;
  void* next = nullptr;
  std::array<char, 16> device_uuid{};
  std::array<char, 32> unused{};
};

struct PhysicalDeviceProperties2 {
  std::uint32_t type = 1000059001;
  void* next = nullptr;
  std::array<char, 824> unused{};
};

struct PhysicalDeviceTimelineSemaphoreFeatures {
  std::uint32_t type = 1000207000;
  void* next = nullptr;
  std::uint32_t enabled = 1;
};

struct DeviceQueueCreateInfo {
  std::uint32_t type = 2;
  const void* next = nullptr;
  std::uint32_t flags = 0;
  std::uint32_t family = 0;
  std::uint32_t count = 1;
  const float* priorities = nullptr;
};

struct DeviceCreateInfo {
  std::uint32_t type = 3;
  const void* next = nullptr;
  std::uint32_t flags = 0;
  std::uint32_t queue_count = 0;
  const DeviceQueueCreateInfo* queues = nullptr;
  std::uint32_t layer_count = 0;
  const char* const* layers = nullptr;
  std::uint32_t extension_count = 0;
  const char* const* extensions = nullptr;
  const void* features = nullptr;
};

struct ExportSemaphoreCreateInfo {
  std::uint32_t type = 1000077000;
  const void* next = nullptr;
  std::uint32_t handle_types = opaque_fd;
};

struct SemaphoreTypeCreateInfo {
  std::uint32_t type = 1000207002;
  const void* next = nullptr;
  std::uint32_t semaphore_type = timeline;
  std::uint64_t initial_value = 0;
};

struct SemaphoreCreateInfo {
  std::uint32_t type = 9;
  const void* next = nullptr;
  std::uint32_t flags = 0;
};

struct SemaphoreGetFdInfo {
  std::uint32_t type = 1000079001;
  const void* next = nullptr;
  Handle semaphore = nullptr;
  std::uint32_t handle_type = opaque_fd;
};

struct SemaphoreSignalInfo {
  std::uint32_t type = 1000207005;
  const void* next = nullptr;
  Handle semaphore = nullptr;
  std::uint64_t value = 0;
};

}  // namespace cts::vulkan
