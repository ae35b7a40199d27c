#include "harness/workloads/allocations.hpp"

#include "harness/workloads/transforms.hpp"

namespace cts {
namespace {

class ThroughAllocation : public KernelWork {
 public:
  ThroughAllocation(const Setup& setup, gl::Allocate allocate, bool free_is_target)
      : KernelWork{setup}, allocate_{std::move(allocate)}, free_is_target_{free_is_target} {}

  // It cannot be changed.
  op::Params params(Version /*version*/) override { return allocate_; }

 private:
  Targets record(Recorder& recorder, Version version) override {
    const Target allocation = add_target(recorder, allocate_);
    const gl::Span scratch = subject().allocation(allocation.node);
    const Transform transform = Transform::of(version);
    op::Kernel into_scratch = kernel_node(version);
    into_scratch.args[0] = scratch;
    recorder.add(into_scratch);
    recorder.add(gl::Memcpy{dst(version).span(transform.to), scratch, transform.size});
    const Target free = add_target(recorder, gl::Free{scratch});
    return {free_is_target_ ? free : allocation};
  }

  gl::Allocate allocate_;
  bool free_is_target_;
};

}  // namespace

std::unique_ptr<Workload> make_allocation(const Setup& setup, const gl::Allocate& allocate) {
  return std::make_unique<ThroughAllocation>(setup, allocate, false);
}

std::unique_ptr<Workload> make_free(const Setup& setup) {
  return std::make_unique<ThroughAllocation>(setup, gl::Allocate{1024}, true);
}

}  // namespace cts
