// A Vulkan timeline semaphore for external semaphore nodes. Vulkan is loaded at run time.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>

namespace cts {

/// Why Vulkan can export no Semaphore here; empty if it can.
[[nodiscard]] std::string why_no_semaphores();

/// A counter that only rises, shared by the host and device 0. Needs Capability::semaphores.
class Semaphore {
 public:
  explicit Semaphore(std::uint64_t value = 0);
  ~Semaphore();
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;

  [[nodiscard]] std::uint64_t value() const;
  /// Raises the counter to `value`, unless it is there already.
  void signal(std::uint64_t value);

  /// What an import takes. It holds a new file descriptor, which a successful import closes.
  [[nodiscard]] CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC export_handle() const;
  /// A new handle in the current context, which the caller destroys.
  [[nodiscard]] CUexternalSemaphore import() const;

 private:
  void* semaphore_ = nullptr;
};

}  // namespace cts
