// The library objects that cells share. Each is made at its first use and lives until the process
// ends; a cell leaves the streams idle and not capturing.
#pragma once

#include <graphlet/graphlet.hpp>
#include <string>

namespace cts {

namespace gl = graphlet;

[[nodiscard]] const gl::Device& device();
[[nodiscard]] const gl::Stream& stream();
[[nodiscard]] const gl::Stream& side_stream();

/// The module built from kernels/kernels.cu, and one of its kernels.
[[nodiscard]] const gl::Module& kernels();
[[nodiscard]] const gl::Function& kernel(const std::string& name);

}  // namespace cts
