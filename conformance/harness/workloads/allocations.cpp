#include "harness/workloads/allocations.hpp"

#include "harness/workloads/transforms.hpp"

namespace cts {
namespace {

class ThroughAllocation : public KernelWork {
 public:
  ThroughAllocation(const Setup& setup, gl::Allocate allocate, bool free_is_subject)
      : KernelWork{setup}, allocate_{std::move(allocate)}, free_is_subject_{free_is_subject} {}

  gl::Params params(Version /*version*/) override { return given(); }

 private:
  void record(Recorder& recorder, Version version) override {
    const gl::Node allocation =
        free_is_subject_ ? recorder.add(allocate_) : add_subject(recorder, allocate_);
    const gl::Span scratch = allocation.as<gl::Allocate>().params().memory;
    const Transform transform = Transform::of(version);
    gl::Kernel into_scratch = kernel_node(version);
    into_scratch.args[0] = scratch;
    recorder.add(into_scratch);
    recorder.add(gl::Memcpy{dst(version).span(transform.to), scratch, transform.size});
    free_is_subject_ ? add_subject(recorder, gl::Free{scratch}) : recorder.add(gl::Free{scratch});
  }

  gl::Allocate allocate_;
  bool free_is_subject_;
};

}  // namespace

std::unique_ptr<Workload> make_allocation(const Setup& setup, const gl::Allocate& allocate) {
  return std::make_unique<ThroughAllocation>(setup, allocate, false);
}

std::unique_ptr<Workload> make_free(Setup setup) {
  return std::make_unique<ThroughAllocation>(setup, gl::Allocate{1024}, true);
}

}  // namespace cts
