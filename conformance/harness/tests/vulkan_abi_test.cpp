// Where Vulkan's headers are installed, this compiles only if our declarations agree with them.
#include "harness/vulkan_abi.hpp"

#if __has_include(<vulkan/vulkan_core.h>)
#include <vulkan/vulkan_core.h>

#include <cstddef>

#define SAME_STRUCT(ours, theirs, tag)                        \
  static_assert(sizeof(cts::vulkan::ours) == sizeof(theirs)); \
  static_assert(cts::vulkan::ours{}.type == VK_STRUCTURE_TYPE_##tag)
#define SAME_FIELD(ours, field, theirs, their_field) \
  static_assert(offsetof(cts::vulkan::ours, field) == offsetof(theirs, their_field))

SAME_STRUCT(ApplicationInfo, VkApplicationInfo, APPLICATION_INFO);
SAME_STRUCT(InstanceCreateInfo, VkInstanceCreateInfo, INSTANCE_CREATE_INFO);
SAME_STRUCT(PhysicalDeviceIDProperties, VkPhysicalDeviceIDProperties,
            PHYSICAL_DEVICE_ID_PROPERTIES);
SAME_STRUCT(PhysicalDeviceProperties2, VkPhysicalDeviceProperties2, PHYSICAL_DEVICE_PROPERTIES_2);
SAME_STRUCT(PhysicalDeviceTimelineSemaphoreFeatures, VkPhysicalDeviceTimelineSemaphoreFeatures,
            PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES);
SAME_STRUCT(DeviceQueueCreateInfo, VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO);
SAME_STRUCT(DeviceCreateInfo, VkDeviceCreateInfo, DEVICE_CREATE_INFO);
SAME_STRUCT(ExportSemaphoreCreateInfo, VkExportSemaphoreCreateInfo, EXPORT_SEMAPHORE_CREATE_INFO);
SAME_STRUCT(SemaphoreTypeCreateInfo, VkSemaphoreTypeCreateInfo, SEMAPHORE_TYPE_CREATE_INFO);
SAME_STRUCT(SemaphoreCreateInfo, VkSemaphoreCreateInfo, SEMAPHORE_CREATE_INFO);
SAME_STRUCT(SemaphoreGetFdInfo, VkSemaphoreGetFdInfoKHR, SEMAPHORE_GET_FD_INFO_KHR);
SAME_STRUCT(SemaphoreSignalInfo, VkSemaphoreSignalInfo, SEMAPHORE_SIGNAL_INFO);

SAME_FIELD(ApplicationInfo, api_version, VkApplicationInfo, apiVersion);
SAME_FIELD(InstanceCreateInfo, application, VkInstanceCreateInfo, pApplicationInfo);
SAME_FIELD(PhysicalDeviceIDProperties, device_uuid, VkPhysicalDeviceIDProperties, deviceUUID);
SAME_FIELD(DeviceQueueCreateInfo, count, VkDeviceQueueCreateInfo, queueCount);
SAME_FIELD(DeviceCreateInfo, queues, VkDeviceCreateInfo, pQueueCreateInfos);
SAME_FIELD(DeviceCreateInfo, extensions, VkDeviceCreateInfo, ppEnabledExtensionNames);
SAME_FIELD(SemaphoreTypeCreateInfo, initial_value, VkSemaphoreTypeCreateInfo, initialValue);
SAME_FIELD(SemaphoreGetFdInfo, handle_type, VkSemaphoreGetFdInfoKHR, handleType);
SAME_FIELD(SemaphoreSignalInfo, value, VkSemaphoreSignalInfo, value);

static_assert(cts::vulkan::version_1_2 == VK_API_VERSION_1_2);
static_assert(cts::vulkan::opaque_fd == VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT);
static_assert(cts::vulkan::timeline == VK_SEMAPHORE_TYPE_TIMELINE);

#undef SAME_STRUCT
#undef SAME_FIELD
#endif
