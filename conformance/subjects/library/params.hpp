// Turns the harness's parameters into the library's, and back.
#pragma once

#include "harness/op.hpp"

namespace cts::library {

[[nodiscard]] gl::Params translated(const op::Params& params);
/// `like` is as for Subject::get.
[[nodiscard]] op::Params translated_back(const gl::Params& params, const op::Params& like);

}  // namespace cts::library
