#include "harness/fixture.hpp"

#include <map>
#include <mutex>

#include "harness/cell.hpp"
#include "kernels/features.hpp"
#include "kernels/kernels.hpp"

namespace cts {
namespace {

/// Never destroyed, because the driver may be gone by then.
template <class T, class... Arguments>
const T* for_process(const Arguments&... arguments) {
  const T* made = nullptr;
  create_for_process([&] { made = new T{arguments...}; });
  return made;
}

}  // namespace

const gl::Device& device() {
  static const auto& shared = *for_process<gl::Device>();
  return shared;
}

const gl::Stream& stream() {
  static const auto& shared = *for_process<gl::Stream>(device());
  return shared;
}

const gl::Stream& side_stream() {
  static const auto& shared = *for_process<gl::Stream>(device());
  return shared;
}

const gl::Module& kernels() {
  static const auto& shared = *for_process<gl::Module>(device(), kernel_image());
  return shared;
}

const gl::Function& kernel(const std::string& name) {
  static std::mutex mutex;
  static auto* const loaded = new std::map<std::string, gl::Function>;
  const std::scoped_lock lock{mutex};
  if (const auto found = loaded->find(name); found != loaded->end()) return found->second;
  const void* const image = feature_image(name);
  const gl::Module& module =
      image == nullptr ? kernels() : *for_process<gl::Module>(device(), image);
  return loaded->emplace(name, module.function(name)).first->second;
}

}  // namespace cts
