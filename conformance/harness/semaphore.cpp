#include "harness/semaphore.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <stdexcept>
#include <vector>

#include "harness/vulkan_abi.hpp"

namespace cts {
namespace vulkan {
namespace {

/// This machine has no Vulkan for the GPU under test, which is no fault of the driver.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Vulkan on the GPU that is CUDA's device 0. It lasts until the process ends.
class Device {
 public:
  static const Device& get() {
    static const Device device;
    return device;
  }

  /// Calls a device function that can fail.
  template <typename... Args>
  void call(const char* name, Args... args) const {
    require(name, device_, args...);
  }

  void destroy_semaphore(Handle semaphore) const noexcept {
    destroy_semaphore_(device_, semaphore, nullptr);
  }

 private:
  Device() {
    void* library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw Unavailable{"libvulkan.so.1 is not installed"};
    look_up_ = reinterpret_cast<decltype(look_up_)>(dlsym(library, "vkGetInstanceProcAddr"));
    if (look_up_ == nullptr) throw Unavailable{"libvulkan.so.1 is not a Vulkan loader"};

    const ApplicationInfo application;
    const InstanceCreateInfo instance{.application = &application};
    require("vkCreateInstance", &instance, no_allocator, &instance_);

    const float priority = 0;
    const DeviceQueueCreateInfo queue{.priorities = &priority};
    const PhysicalDeviceTimelineSemaphoreFeatures timelines;
    const DeviceCreateInfo device{.next = &timelines,
                                  .queue_count = 1,
                                  .queues = &queue,
                                  .extension_count = 1,
                                  .extensions = &semaphore_fd_extension};
    require("vkCreateDevice", find_gpu(), &device, no_allocator, &device_);
    destroy_semaphore_ = function<void, Handle, Handle, const void*>("vkDestroySemaphore");
  }

  template <typename Returned, typename... Args>
  auto function(const char* name) const -> Returned (*)(Args...) {
    void* address = look_up_(instance_, name);
    if (address == nullptr) throw Unavailable{std::string{"Vulkan has no "} + name};
    return reinterpret_cast<Returned (*)(Args...)>(address);
  }

  template <typename... Args>
  void require(const char* name, Args... args) const {
    if (const Result result = function<Result, Args...>(name)(args...); result < 0) {
      throw Unavailable{std::string{name} + " failed with VkResult " + std::to_string(result)};
    }
  }

  [[nodiscard]] Handle find_gpu() const {
    CUdevice device{};
    CUuuid uuid{};
    graphlet::check(graphlet::driver().DeviceGet(&device, 0), "get device 0");
    graphlet::check(graphlet::driver().DeviceGetUuid(&uuid, device), "get the device's UUID");

    std::uint32_t count = 64;
    std::vector<Handle> gpus(count);
    require("vkEnumeratePhysicalDevices", instance_, &count, gpus.data());
    gpus.resize(count);
    for (Handle gpu : gpus) {
      PhysicalDeviceIDProperties ids;
      PhysicalDeviceProperties2 properties{.next = &ids};
      function<void, Handle, PhysicalDeviceProperties2*>("vkGetPhysicalDeviceProperties2")(
          gpu, &properties);
      if (std::ranges::equal(ids.device_uuid, uuid.bytes)) return gpu;
    }
    throw Unavailable{"Vulkan does not list the GPU under test"};
  }

  static constexpr const void* no_allocator = nullptr;

  void* (*look_up_)(Handle, const char*) = nullptr;
  void (*destroy_semaphore_)(Handle, Handle, const void*) = nullptr;
  Handle instance_ = nullptr;
  Handle device_ = nullptr;
};

}  // namespace
}  // namespace vulkan

std::string why_no_semaphores() {
  try {
    close(Semaphore{}.export_handle().handle.fd);
  } catch (const vulkan::Unavailable& reason) {
    return reason.what();
  }
  return {};
}

Semaphore::Semaphore(std::uint64_t value) {
  const vulkan::ExportSemaphoreCreateInfo exported;
  const vulkan::SemaphoreTypeCreateInfo type{.next = &exported, .initial_value = value};
  const vulkan::SemaphoreCreateInfo info{.next = &type};
  vulkan::Device::get().call("vkCreateSemaphore", &info, static_cast<const void*>(nullptr),
                             &semaphore_);
}

Semaphore::~Semaphore() { vulkan::Device::get().destroy_semaphore(semaphore_); }

std::uint64_t Semaphore::value() const {
  std::uint64_t value = 0;
  vulkan::Device::get().call("vkGetSemaphoreCounterValue", semaphore_, &value);
  return value;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the counter
void Semaphore::signal(std::uint64_t value) {
  if (value <= this->value()) return;
  const vulkan::SemaphoreSignalInfo info{.semaphore = semaphore_, .value = value};
  vulkan::Device::get().call("vkSignalSemaphore", &info);
}

CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC Semaphore::export_handle() const {
  const vulkan::SemaphoreGetFdInfo info{.semaphore = semaphore_};
  CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC description{};
  description.type = CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD;
  vulkan::Device::get().call("vkGetSemaphoreFdKHR", &info, &description.handle.fd);
  return description;
}

CUexternalSemaphore Semaphore::import() const {
  const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC description = export_handle();
  CUexternalSemaphore handle{};
  const CUresult result = graphlet::driver().ImportExternalSemaphore(&handle, &description);
  if (result != CUDA_SUCCESS) close(description.handle.fd);
  graphlet::check(result, "import a Vulkan semaphore");
  return handle;
}

}  // namespace cts
