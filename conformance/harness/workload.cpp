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

}  // namespace

Workload::Workload(const Setup& setup, int dimensions) : subcase_{setup.subcase} {
  const auto region = [&](const MemoryType* type, Region* otherwise) {
    return type == nullptr ? otherwise : &regions_.emplace_back(*type, regions_.size(), dimensions);
  };
  src_[0] = region(setup.src, nullptr);
  dst_[0] = region(setup.dst, nullptr);
  src_[1] = region(setup.changed_src, src_[0]);
  dst_[1] = region(setup.changed_dst, dst_[0]);
}

void Workload::allocate_in_graph(Recorder& recorder) {
  for (Region& region : regions_) {
    if (region.memory() != gl::Memory::graph) continue;
    region.bind(recorder.add(gl::Allocate{layout::size}).as<gl::Allocate>().params().memory);
    recorder.add(gl::Memcpy{region.allocation(), region.storage(), layout::size});
  }
}

void Workload::free_in_graph(Recorder& recorder) {
  for (const Region& region : regions_) {
    if (region.memory() != gl::Memory::graph) continue;
    recorder.add(gl::Memcpy{region.storage(), region.allocation(), layout::size});
    recorder.add(gl::Free{region.allocation()});
  }
}

Built Workload::build(const Path& path, Version version) {
  return path.build({[&](Recorder& recorder) { allocate_in_graph(recorder); },
                     [&](Recorder& recorder) { record(recorder, version); },
                     [&](Recorder& recorder) { free_in_graph(recorder); }});
}

gl::Node Workload::add_subject(Recorder& recorder, gl::Params params) {
  gl::Node node = recorder.add(params);
  mark_subject(recorder, node, std::move(params));
  return node;
}

void Workload::mark_subject(Recorder& recorder, const gl::Node& node, gl::Params params) {
  recorder.mark(node);
  given_ = std::move(params);
}

void Workload::refill() {
  for (const Region& region : regions_) region.write(expected_[&region] = noise(++fills_));
}

void Workload::launch(Version version, gl::Executable& executable) {
  model(version, expected_);
  before_launch(version);
  executable.launch(stream());
  after_launch(version);
}

testing::AssertionResult Workload::matches_model() {
  for (const Region& region : regions_) {
    const Bytes actual = region.read();
    const Bytes& expected = expected_.at(&region);
    if (std::memcmp(actual.data(), expected.data(), layout::size) == 0) continue;
    const auto [wrong, right] = std::ranges::mismatch(actual, expected);
    const bool source = &region == src_[0] || &region == src_[1];
    return testing::AssertionFailure() << fmt::format(
               "byte {} of the {}{} ({} memory) is {:#04x}, not {:#04x}", wrong - actual.begin(),
               &region == src_[0] || &region == dst_[0] ? "" : "new ",
               source ? "source" : "destination", gl::name(region.memory()), *wrong, *right);
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult Workload::runs_as(Version version, gl::Executable& executable) {
  refill();
  launch(version, executable);
  return matches_model();
}

testing::AssertionResult Workload::does_nothing(gl::Executable& executable) {
  refill();
  executable.launch(stream());
  return matches_model();
}

std::pair<std::size_t, std::size_t> Workload::loans() {
  given_ = {};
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
