// The bare driver as a subject. Each operation makes the one call that it stands for, and repairs
// nothing, but that a loop's body starts with two kernels: see docs/driver-defects.md.
#pragma once

#include <cstdint>
#include <memory>

#include "harness/subject.hpp"

namespace cts::raw {

/// Which calls to take, where CUDA has two for one job.
enum class Calls : std::uint8_t {
  typed,    ///< Such as cuGraphAddMemcpyNode, cuMemcpyHtoDAsync and cuLaunchKernel.
  generic,  ///< Such as cuGraphAddNode, cuMemcpyAsync and cuLaunchKernelEx.
};

[[nodiscard]] std::shared_ptr<Subject> new_subject(Calls calls);

}  // namespace cts::raw
