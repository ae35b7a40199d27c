#include "kernels/kernels.hpp"

namespace cts {
namespace {

#include "kernels_fatbin.inc"

}  // namespace

const void* kernel_image() { return kernels_fatbin; }

}  // namespace cts
