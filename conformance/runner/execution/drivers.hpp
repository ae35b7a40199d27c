// Choosing, starting and identifying the driver under test. The supervisor never does this itself.
#pragma once

#include <cuda.h>

#include <filesystem>
#include <stdexcept>
#include <string>

#include "runner/results/results.hpp"

namespace cts {

/// The GPU's driver was asked for, and the machine has none.
class NoGpu : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct StartedDriver {
  DriverInfo info;
  CUcontext context{};  ///< The primary context of device 0.
};

/// Loads "cuda", "reference" or a path, makes it graphlet::driver(), and opens device 0. "auto" is
/// the reference only where no libcuda.so.1 is installed: one that fails to start throws.
/// With a `subject`, it then starts that Python library on the same driver.
[[nodiscard]] StartedDriver start_driver(const std::string& choice,
                                         const std::string& subject = "");

/// The folder of a subject's adapter and expectations.
[[nodiscard]] std::filesystem::path folder_of(std::string subject);

/// Whether GRAPHLET_REQUIRE_GPU is set, as on a machine that must not lose its GPU unnoticed.
[[nodiscard]] bool gpu_is_required();

}  // namespace cts
