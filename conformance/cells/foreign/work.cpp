#include "cells/foreign/work.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <stdexcept>
#include <string>

#include "cells/foreign/runtime_calls.hpp"
#include "cells/support/checks.hpp"

namespace cts::scene {
namespace {

constexpr std::size_t element_count = Operands::largest_side * Operands::largest_side;
constexpr float poison = -12345;

void require_success(int status, const std::string& call) {
  if (status != 0) throw std::runtime_error{call + " failed with status " + std::to_string(status)};
}

/// cuBLAS is optional even as a header, so its calls are looked up by name. Its enumerations are
/// passed as int.
template <class... Arguments>
void call_cublas(const char* function, Arguments... arguments) {
  void* const address = dlsym(cublas_library(), function);
  if (address == nullptr) throw std::runtime_error{std::string{"cuBLAS has no "} + function};
  require_success(reinterpret_cast<int (*)(Arguments...)>(address)(arguments...), function);
}

constexpr int as_it_is = 0;    // CUBLAS_OP_N
constexpr int transposed = 1;  // CUBLAS_OP_T

/// The process's one handle, set to this stream and workspace.
void* cublas_on(const gl::Stream& on, const Operands& x) {
  static void* const handle = [] {
    void* created = nullptr;
    call_cublas("cublasCreate_v2", &created);
    return created;
  }();
  call_cublas("cublasSetStream_v2", handle, on.handle());
  call_cublas("cublasSetWorkspace_v2", handle, x.scratch.data(), x.scratch.size());
  return handle;
}

void issue_launch(const gl::Stream& on, const Operands& x) {
  require_success(
      launch_scale(on.handle(), x.out.data<float>(), x.in.data<float>(), x.factor, x.side * x.side),
      "<<<>>>");
}

void issue_scan(const gl::Stream& on, const Operands& x) {
  require_success(inclusive_sum(on.handle(), x.out.data<float>(), x.in.data<float>(),
                                x.side * x.side, x.scratch.data(), x.scratch.size()),
                  "cub::DeviceScan");
}

void issue_gemm(const gl::Stream& on, const Operands& x) {
  const float zero = 0;
  const int n = x.side;
  call_cublas("cublasSgemm_v2", cublas_on(on, x), as_it_is, transposed, n, n, n, &x.factor,
              x.in.data(), n, x.in.data(), n, &zero, x.out.data(), n);
}

void issue_gemv(const gl::Stream& on, const Operands& x) {
  const float zero = 0;
  const int n = x.side;
  call_cublas("cublasSgemv_v2", cublas_on(on, x), as_it_is, n, n, &x.factor, x.in.data(), n,
              x.in.data(), 1, &zero, x.out.data(), 1);
}

/// Each of a program's three sources of work in one stream: the runtime, a kernel and a library.
void issue_pipeline(const gl::Stream& on, const Operands& x) {
  const int count = x.side * x.side;
  require_success(cudaMemsetAsync(x.out.data(), 0, count * sizeof(float), on.handle()),
                  "cudaMemsetAsync");
  require_success(cudaMemcpyAsync(x.out.data(), x.in.data(), x.side * sizeof(float),
                                  cudaMemcpyDefault, on.handle()),
                  "cudaMemcpyAsync");
  require_success(launch_scale(on.handle(), x.out.data<float>(), x.out.data<float>(), 3, count),
                  "<<<>>>");
  call_cublas("cublasSaxpy_v2", cublas_on(on, x), count, &x.factor, x.in.data(), 1, x.out.data(),
              1);
}

}  // namespace

Operands::Operands(int seed)
    : in{device(), element_count * sizeof(float)},
      out{device(), element_count * sizeof(float)},
      scratch{device(), std::size_t{1} << 20} {
  prepare_scene();
  refill(seed);
}

void Operands::refill(int seed) const {
  std::vector<float> values(element_count);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>((i * i / 7 + seed * (i + 1)) % 11);
  }
  stream().write(in, values);
  stream().write(out, std::vector(element_count, poison));
}

std::vector<float> Operands::result() const { return stream().read<float>(out); }

std::vector<float> ForeignWork::direct(int seed, int side, float factor) const {
  Operands operands{seed};
  operands.side = side;
  operands.factor = factor;
  issue(stream(), operands);
  std::vector<float> result = operands.result();
  EXPECT_NE(result.front(), poison) << "the direct call wrote nothing";
  return result;
}

gl::CaptureScope ForeignWork::scope(const Operands& operands) const {
  return [this, &operands](gl::Capture& c) {
    c.keep(operands.in, operands.out, operands.scratch);
    issue(c.stream(), operands);
  };
}

const Axis<ForeignWork> foreign_work{
    "work",
    {{"triple_chevron", issue_launch, {Capability::runtime}},
     {"cub_scan", issue_scan, {Capability::runtime}},
     {"cublas_gemm", issue_gemm, {Capability::runtime, Capability::cublas}},
     {"cublas_gemv", issue_gemv, {Capability::runtime, Capability::cublas}},
     {"pipeline", issue_pipeline, {Capability::runtime, Capability::cublas}}}};

}  // namespace cts::scene
