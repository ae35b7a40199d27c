#pragma once

#include <cuda.h>

#include <memory>
#include <string>

namespace graphlet {

/// A GPU and its primary context, which the CUDA runtime shares. Copies are the same device, and
/// everything made on it keeps the context alive. Library calls work from any thread.
class Device {
 public:
  /// Starts the driver if need be, and makes the context current if this thread has none.
  /// Throws if there is no driver or no such GPU.
  explicit Device(int ordinal = 0);
  // Declared so that a move copies: there is no empty Device.
  Device(const Device&) = default;
  Device& operator=(const Device&) = default;
  ~Device() = default;

  [[nodiscard]] int ordinal() const noexcept { return ordinal_; }
  [[nodiscard]] CUdevice handle() const noexcept { return handle_; }
  [[nodiscard]] CUcontext context() const noexcept { return context_.get(); }
  [[nodiscard]] std::string name() const;
  [[nodiscard]] int attribute(CUdevice_attribute attribute) const;

  /// Makes the context current on this thread, for driver calls of your own.
  void make_current() const;

 private:
  int ordinal_;
  CUdevice handle_ = 0;
  std::shared_ptr<CUctx_st> context_;
};

}  // namespace graphlet
