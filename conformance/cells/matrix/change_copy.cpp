// Area `change`, for copies in depth: each call that issues one, then a change of one thing.
#include <graphlet/driver.hpp>

#include "cells/matrix/driver_cells.hpp"
#include "harness/routes.hpp"
#include "harness/rules.hpp"
#include "harness/runtime.hpp"
#include "harness/workloads/copies.hpp"

namespace cts {
namespace {

using gl::Memory;

struct CopyCall {
  std::string_view name;
  Memory src;
  Memory dst;
  int dimensions;
  void (*issue)(const gl::Memcpy&, CUstream);
  std::vector<Capability> needs;
};

void must(CUresult result) { gl::check(result, "issue a copy"); }

template <cudaMemcpyKind Kind>
void by_runtime(const gl::Memcpy& c, CUstream s) {
  check_runtime(cudaMemcpyAsync(c.dst.span.data(), c.src.span.data(), c.size, Kind, s));
}

/// The fields that the 2D and 3D descriptors share.
template <class Descriptor>
Descriptor describe_rows(const gl::Memcpy& c) {
  return {.srcXInBytes = c.src.x,
          .srcY = c.src.y,
          .srcMemoryType = CU_MEMORYTYPE_DEVICE,
          .srcDevice = c.src.span.address(),
          .srcPitch = c.src.pitch,
          .dstXInBytes = c.dst.x,
          .dstY = c.dst.y,
          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
          .dstDevice = c.dst.span.address(),
          .dstPitch = c.dst.pitch,
          .WidthInBytes = c.size,
          .Height = c.height};
}

void by_2d_call(const gl::Memcpy& c, CUstream s) {
  const auto raw = describe_rows<CUDA_MEMCPY2D>(c);
  must(gl::driver().Memcpy2DAsync(&raw, s));
}

void by_3d_call(const gl::Memcpy& c, CUstream s) {
  auto raw = describe_rows<CUDA_MEMCPY3D>(c);
  raw.srcZ = c.src.z;
  raw.srcHeight = c.src.rows;
  raw.dstZ = c.dst.z;
  raw.dstHeight = c.dst.rows;
  raw.Depth = c.depth;
  must(gl::driver().Memcpy3DAsync(&raw, s));
}

// clang-format off
const Axis<CopyCall> calls{"call", {
    {"unified", Memory::device, Memory::device, 1, [](auto& c, auto s) {
       must(gl::driver().MemcpyAsync(c.dst.span.address(), c.src.span.address(), c.size, s)); }},
    {"htod", Memory::pinned, Memory::device, 1, [](auto& c, auto s) {
       must(gl::driver().MemcpyHtoDAsync(c.dst.span.address(), c.src.span.data(), c.size, s)); }},
    {"dtoh", Memory::device, Memory::pinned, 1, [](auto& c, auto s) {
       must(gl::driver().MemcpyDtoHAsync(c.dst.span.data(), c.src.span.address(), c.size, s)); }},
    {"dtod", Memory::device, Memory::device, 1, [](auto& c, auto s) {
       must(gl::driver().MemcpyDtoDAsync(c.dst.span.address(), c.src.span.address(), c.size, s)); }},
    {"htoa", Memory::pinned, Memory::array, 1, [](auto& c, auto s) {
       must(gl::driver().MemcpyHtoAAsync(c.dst.array.handle(), c.dst.x, c.src.span.data(), c.size, s)); }},
    {"atoh", Memory::array, Memory::pinned, 1, [](auto& c, auto s) {
       must(gl::driver().MemcpyAtoHAsync(c.dst.span.data(), c.src.array.handle(), c.src.x, c.size, s)); }},
    {"2d", Memory::device, Memory::device, 2, by_2d_call},
    {"3d", Memory::device, Memory::device, 3, by_3d_call},
    {"runtime_default", Memory::device, Memory::device, 1, by_runtime<cudaMemcpyDefault>, {Capability::runtime}},
    {"runtime_htod", Memory::pinned, Memory::device, 1, by_runtime<cudaMemcpyHostToDevice>, {Capability::runtime}},
    {"runtime_dtoh", Memory::device, Memory::pinned, 1, by_runtime<cudaMemcpyDeviceToHost>, {Capability::runtime}},
    {"runtime_dtod", Memory::device, Memory::device, 1, by_runtime<cudaMemcpyDeviceToDevice>, {Capability::runtime}},
    {"runtime_htoh", Memory::pinned, Memory::pinned, 1, by_runtime<cudaMemcpyHostToHost>, {Capability::runtime}},
}};
// clang-format on

struct CopyChange {
  std::string_view name;
  void (*apply)(CopyPlan&, Setup&);
  std::vector<Capability> needs;
};

/// Another type that the same call takes.
const MemoryType* sibling(const MemoryType* type) {
  return &memory_type(type->host() ? Memory::registered : Memory::pool);
}

const Axis<CopyChange> copy_changes{
    "change",
    {
        {"size", [](CopyPlan& plan, Setup&) { plan.size /= 2; }},
        {"offset", [](CopyPlan& plan, Setup&) { plan.from.x += 7, plan.to.x += 130; }},
        {"pointer", [](CopyPlan&, Setup& s) { s.changed_src = s.src, s.changed_dst = s.dst; }},
        {"memory",
         [](CopyPlan&, Setup& s) {
           s.src->memory == Memory::array ? s.changed_dst = sibling(s.dst)
                                          : s.changed_src = sibling(s.src);
         },
         {Capability::memory_pools, Capability::host_register}},
    }};

class IssuedCopy : public Copy {
 public:
  IssuedCopy(const CopyCall& call, const Setup& setup, const CopyPlan& original,
             const CopyPlan& changed, gl::Tag tag)
      : Copy{setup, original, changed, tag}, issue_{call.issue} {}

 private:
  Targets record(Recorder& recorder, Version version) override {
    const auto copy = std::get<gl::Memcpy>(params(version));
    return {{recorder.add_foreign(copy, [&](CUstream stream) { issue_(copy, stream); }), copy}};
  }

  void (*issue_)(const gl::Memcpy&, CUstream);
};

Matrix with_copy_rules(const Matrix& cells) {
  const Predicate rows = calls.is("2d", "3d");
  return cells.omit(on_driver() && axis::route.is("patch", "cheapest"), library_route)
      .omit(on_driver() && calls.where([](const CopyCall& call) { return !call.needs.empty(); }),
            "the runtime makes the driver calls that the other cells do")
      .omit(via_generic() && axis::route.is("whole"), same_as_typed)
      .refused(rows && axis::route.is("node", "patch"), rule::copy_update_is_one_dimensional)
      .open(rows, "cuGraphExecUpdate does not say whether a copy of several rows can change")
      .open(copy_changes.is("memory"), "cuda.h does not say which allocations have one mapping")
      .checks(rule::update_is_true);
}

void check_copy_change(const Cell& cell, const Path& path) {
  const CopyCall& call = cell[calls];
  if (!call.needs.empty()) check_runtime(cudaFree(nullptr));  // Starts it outside the capture.
  const auto steps = [&](int dimension) -> std::size_t {
    return call.dimensions >= dimension ? 2 : 1;
  };
  const CopyPlan original{{16}, {48}, 64, steps(2), steps(3)};
  CopyPlan changed = original;
  Setup setup{
      .subject = new_subject(cell), .src = &memory_type(call.src), .dst = &memory_type(call.dst)};
  cell[copy_changes].apply(changed, setup);

  // The library keeps the tag that a call recorded. The driver must be given it again.
  const bool unified = on_driver()(cell) && call.name == "unified";
  IssuedCopy work{call, setup, original, changed, unified ? gl::Tag::unified : gl::Tag::automatic};
  const bool retyped = cell[copy_changes].name == "memory";
  check_update(work, path, cell[axis::route],
               ExpectedUpdate::of(cell, retyped ? " memory" : "more than one row"));
}

}  // namespace

CELL(change, copy, with_copy_rules(also_on_driver(matrix(calls, copy_changes, axis::route)))) {
  check_copy_change(cell, path_named("capture_thread"));
}

CELL(change, copy_on_path,
     with_copy_rules(also_on_driver_by_path(matrix(calls, copy_changes, axis::route, axis::path)))
         .omit(axis::path.is("capture_thread"), "change.copy has it in full")
         .omit(axis::path.is("runtime", "explicit"),
               "with a raw call these are capture_thread and existing")
         .omit(axis::path.is("adopted") && axis::route.is("patch"), "a raw graph is never patched")
         .omit(calls.is("htoa", "atoh") && axis::path.where(&Path::in_branch),
               "there is no such graph: see copy.refused")
         .pairwise()) {
  check_copy_change(cell, cell[axis::path]);
}

}  // namespace cts
