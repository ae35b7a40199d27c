// Contexts other than the primary one.
#pragma once

#include <cuda.h>

#include <string>

namespace cts {

struct OtherContext {
  /// A green context with a small part of the device's multiprocessors, or a context of its own.
  enum class Kind { green, second };

  /// Leaves the current context as it is.
  explicit OtherContext(Kind kind);
  void destroy_green() const;

  CUcontext handle = nullptr;
  CUgreenCtx green = nullptr;
  unsigned multiprocessors = 0;  ///< Of a green context.
  CUstream stream = nullptr;
  CUevent event = nullptr;
};

/// One of each kind is made at its first use, and lasts for the process.
[[nodiscard]] const OtherContext& other_context(OtherContext::Kind kind);
/// The one of those that has this handle.
[[nodiscard]] const OtherContext& other_context(CUcontext handle);

// Each is empty if the driver has that kind.
[[nodiscard]] std::string why_no_green_contexts();
[[nodiscard]] std::string why_no_second_context();

/// Makes a context current for a scope. If it is so already, a driver needs no stack of contexts.
class CurrentContext {
 public:
  explicit CurrentContext(CUcontext context);
  ~CurrentContext();
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;

 private:
  bool pushed_ = false;
};

}  // namespace cts
