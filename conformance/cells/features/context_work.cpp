// Kernels, copies and memsets in a green context and in a second one, and graphs that mix contexts.
#include "cells/features/feature.hpp"

namespace cts::features {
namespace {

using Kind = OtherContext::Kind;

void add_there(CUstream stream, const Operands& x) {
  issue_there(raw::copy_word(x.dst, x.src), stream);
  issue_there({"add", {x.dst, x.value}}, stream);
}

/// The sum is stored only if a wide grid stayed on the green context's multiprocessors. By cuda.h,
/// it may use two more once any module with dynamic parallelism has been loaded.
void add_within_partition(CUstream stream, const Operands& x) {
  raw::Kernel mark{"mark_multiprocessors", {x.scratch}};
  mark.grid.x = 1024;
  issue_there(mark, stream);
  const unsigned most = other_context(Kind::green).multiprocessors + 2;
  issue_there({"add_if_within", {x.dst, x.src, x.value, x.scratch, most}}, stream);
}

void copy_there(CUstream stream, const Operands& x) { CU_OK(MemcpyAsync(x.dst, x.src, 4, stream)); }
void fill_there(CUstream stream, const Operands& x) {
  CU_OK(MemsetD32Async(x.dst, x.value, 1, stream));
}

/// The middle one of three kernels runs in the other context.
template <Kind Other>
void add_by_turns(CUstream stream, const Operands& x) {
  const OtherContext& other = other_context(Other);
  const raw::Event forked = raw::new_event();
  raw::issue(raw::copy_word(x.scratch, x.src), stream);
  CU_OK(EventRecord(forked, stream));
  {
    const CurrentContext scope{other.handle};
    CU_OK(StreamWaitEvent(other.stream, forked, 0));
    issue_there({"add", {x.scratch, x.value}}, other.stream);
    CU_OK(EventRecord(other.event, other.stream));
  }
  CU_OK(StreamWaitEvent(stream, other.event, 0));
  raw::issue(raw::copy_word(x.dst, x.scratch), stream);
}

}  // namespace

std::vector<Feature> context_features() {
  constexpr Capability green = Capability::green_contexts;
  constexpr Capability another = Capability::second_context;
  // clang-format off
  return {
      {.name = "green_kernel", .issue = add_within_partition, .needs = {green, Capability::gpu_code}, .context = Kind::green, .fits_a_branch = true},
      {.name = "green_copy", .issue = copy_there, .model = the_source, .needs = {green}, .context = Kind::green, .fits_a_branch = true},
      {.name = "green_memset", .issue = fill_there, .model = the_value, .needs = {green}, .context = Kind::green, .fits_a_branch = true},
      {.name = "second_kernel", .issue = add_there, .needs = {another}, .context = Kind::second, .fits_a_branch = true},
      {.name = "second_copy", .issue = copy_there, .model = the_source, .needs = {another}, .context = Kind::second, .fits_a_branch = true},
      {.name = "second_memset", .issue = fill_there, .model = the_value, .needs = {another}, .context = Kind::second, .fits_a_branch = true},
      {.name = "green_and_primary", .issue = add_by_turns<Kind::green>, .needs = {green}},
      {.name = "second_and_primary", .issue = add_by_turns<Kind::second>, .needs = {another}, .pinned = true},
  };
  // clang-format on
}

}  // namespace cts::features
