#include "harness/workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <random>

namespace cts {
namespace {

/// A region's worth of noise. Different numbers give different bytes almost everywhere.
Bytes noise(std::size_t number) {
  constexpr std::size_t starts = 65521;
  static const Bytes pool = [] {
    std::mt19937 random{1};  // NOLINT(cert-*): every run must see the same bytes
    Bytes bytes(starts + layout::size);
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
    return bytes;
  }();
  const std::uint8_t* const start = pool.data() + (number * 9973 % starts);
  return {start, start + layout::size};
}

gl::Array::Shape region_shape(const MemoryType& type, int dimensions) {
  using layout::pitch, layout::rows, layout::size, layout::slice_rows;
  if (type.memory != gl::Memory::array || dimensions == 1) return {size};
  return dimensions == 2 ? gl::Array::Shape{pitch, rows}
                         : gl::Array::Shape{pitch, slice_rows, rows / slice_rows};
}

}  // namespace

Workload::Workload(const Setup& setup, int dimensions)
    : subject_{setup.subject}, subcase_{setup.subcase} {
  const auto region = [&](const MemoryType* type, Region* otherwise) {
    if (type == nullptr) return otherwise;
    return &regions_.emplace_back(*type, std::to_string(regions_.size()),
                                  region_shape(*type, dimensions),
                                  subject_->supports(Feature::ownership));
  };
  src_[0] = region(setup.src, nullptr);
  dst_[0] = region(setup.dst, nullptr);
  src_[1] = region(setup.changed_src, src_[0]);
  dst_[1] = region(setup.changed_dst, dst_[0]);
  for (const Region& each : regions_) subject_->note_region(each.storage(), each.memory());
}

void Workload::allocate_in_graph(Recorder& recorder) {
  for (Region& region : regions_) {
    if (region.memory() != gl::Memory::graph) continue;
    region.bind(subject_->allocation(recorder.add(gl::Allocate{layout::size})));
    recorder.add(gl::Memcpy{region.allocation(), region.staging(), layout::size});
  }
}

void Workload::free_in_graph(Recorder& recorder) {
  for (const Region& region : regions_) {
    if (region.memory() != gl::Memory::graph) continue;
    recorder.add(gl::Memcpy{region.staging(), region.allocation(), layout::size});
    recorder.add(gl::Free{region.allocation()});
  }
}

Built Workload::build(const Path& path, Version version, bool find_nodes) {
  path_ = &path;
  Script script{*subject_, find_nodes,
                [&](Recorder& recorder) { return record(recorder, version); }};
  if (std::ranges::count(regions_, gl::Memory::graph, &Region::memory) != 0) {
    script.before = [&](Recorder& recorder) { allocate_in_graph(recorder); };
    script.after = [&](Recorder& recorder) { free_in_graph(recorder); };
  }
  return path.build(script);
}

Built Workload::build(const Path& path, Version version) { return build(path, version, true); }

GraphHandle Workload::graph(const Path& path, Version version) {
  return build(path, version, false).graph;
}

ExecHandle Workload::instantiate(const Path& path) { return subject_->instantiate(graph(path)); }

void Workload::refill() {
  CUstream stream = subject_->stream(Lane::main);
  for (const Region& region : regions_) expected_[&region] = noise(++fills_);
  set_inputs(expected_);
  for (const Region& region : regions_) {
    region.storage().write(expected_[&region].data(), stream);
    subject_->note_fill(region.storage(), expected_[&region].data());
  }
  wait_for(stream);
}

void Workload::launch(Version version, const ExecHandle& executable) {
  model(version, expected_);
  before_launch(version);
  subject_->launch(executable, Lane::main);
  after_launch(version);
}

testing::AssertionResult Workload::matches_model() {
  CUstream stream = subject_->stream(Lane::main);
  Images found;
  const auto read_regions = [&](bool host) {
    for (const Region& region : regions_) {
      if (region.storage().host != host) continue;
      region.storage().read((found[&region] = Bytes(layout::size)).data(), stream);
    }
  };
  read_regions(false);
  wait_for(stream);
  read_regions(true);

  for (const Region& region : regions_) {
    const Bytes& actual = found[&region];
    const Bytes& expected = expected_.at(&region);
    if (std::memcmp(actual.data(), expected.data(), layout::size) == 0) continue;
    const auto [wrong, right] = std::ranges::mismatch(actual, expected);
    subject_->note_wrong_byte(region.storage(), wrong - actual.begin(), *right);
    const bool source = &region == src_[0] || &region == src_[1];
    return testing::AssertionFailure() << fmt::format(
               "byte {} of the {}{} ({} memory) is {:#04x}, not {:#04x}", wrong - actual.begin(),
               &region == src_[0] || &region == dst_[0] ? "" : "new ",
               source ? "source" : "destination", gl::name(region.memory()), *wrong, *right);
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult Workload::runs_as(Version version, const ExecHandle& executable) {
  refill();
  launch(version, executable);
  return matches_model();
}

testing::AssertionResult Workload::does_nothing(const ExecHandle& executable) {
  refill();
  subject_->launch(executable, Lane::main);
  return matches_model();
}

std::pair<std::size_t, std::size_t> Workload::loans() const {
  std::pair<std::size_t, std::size_t> held_of_all;
  const auto count = [&](const Loan& loan) {
    held_of_all.first += loan.held() ? 1 : 0;
    held_of_all.second += loan.made() ? 1 : 0;
  };
  for (const Region& region : regions_) count(region.loan());
  for (const auto& entry : other_loans_) count(entry.second);
  return held_of_all;
}

}  // namespace cts
