#include <numeric>

#include "kernels/features.hpp"

namespace cts {
namespace {

#include "features_fatbin.inc"
#include "nested_launch_fatbin.inc"

}  // namespace

const void* feature_image(std::string_view kernel) {
  if (kernel == "add_in_nested_launch") return nested_launch_fatbin;
  for (const char* name : {"mark_multiprocessors", "add_if_within", "add_long_list",
                           "add_from_texture", "add_from_tensor"}) {
    if (kernel == name) return features_fatbin;
  }
  return nullptr;
}

LongList counting_from(std::uint32_t value) {
  LongList list{};
  std::iota(std::begin(list.words), std::end(list.words), value);
  return list;
}

std::uint32_t sum_of(const LongList& list) {
  std::uint32_t mixed = 0;
  for (const std::uint32_t word : list.words) mixed = (mixed * 31) + word;
  return mixed;
}

}  // namespace cts
