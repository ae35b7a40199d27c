#include "kernels/features.hpp"

namespace cts {
namespace {

#include "features_fatbin.inc"
#include "nested_launch_fatbin.inc"

}  // namespace

const void* feature_image() { return features_fatbin; }
const void* nested_launch_image() { return nested_launch_fatbin; }

}  // namespace cts
