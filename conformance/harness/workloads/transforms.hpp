// Nodes that compute each byte of the destination from one of the source.
#pragma once

#include "harness/workload.hpp"

namespace cts {

/// dst[to + i] = src[from + i] + add, for `size` bytes.
struct Transform {
  std::size_t from = 0;
  std::size_t to = 0;
  std::uint32_t size = 0;
  std::uint32_t add = 0;

  /// Two versions that differ in every field.
  [[nodiscard]] static Transform of(Version version) {
    return by(version, Transform{7, 65, 301, 3}, Transform{1100, 9, 77, 11});
  }
  void apply(const std::uint8_t* source, std::uint8_t* destination, bool inverted = false) const;
};

/// How one of the suite's transform kernels is launched. Each adds what it sees of that to its
/// output.
struct Launch {
  const char* function = "transform";
  gl::Dim3 grid{4, 2};
  gl::Dim3 block{16};
  unsigned shared_memory = 0;
  gl::KernelAttributes attributes;
  bool packed = false;
};

/// A transform done by a kernel. Other workloads put their own nodes around that kernel.
class KernelWork : public Workload {
 public:
  explicit KernelWork(const Setup& setup, const Launch& original = {}, const Launch& changed = {})
      : Workload{setup}, launches_{original, changed} {}

  op::Params params(Version version) override { return kernel_node(version); }

 protected:
  [[nodiscard]] op::Kernel kernel_node(Version version);
  void model(Version version, Images& memory) const override;

 private:
  std::array<Launch, 2> launches_;
};

/// The transform as a host callback. Sub-case 0 is a callable, and 1 a C function with user data.
[[nodiscard]] std::unique_ptr<Workload> make_host_call(const Setup& setup);

}  // namespace cts
