#include "cells/driver/fixture.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <random>
#include <stdexcept>
#include <thread>

namespace cts::raw {
namespace {

constexpr std::size_t fixture_words = 18;
constexpr std::size_t array_row_bytes = 128;
constexpr std::size_t noise_slack = 4096;

const std::string& noise() {
  static const std::string bytes = [] {
    std::minstd_rand random;
    std::string result(DriverFixture::large + noise_slack, '\0');
    for (char& byte : result) byte = static_cast<char>(random() >> 8U);
    return result;
  }();
  return bytes;
}

}  // namespace

std::string Outcome::difference(const Outcome& expected) const {
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const auto& [name, bytes] = blocks[i];
    const std::string& right = expected.blocks.at(i).second;
    if (bytes == right) continue;
    const auto [seen, wanted] = std::mismatch(bytes.begin(), bytes.end(), right.begin());
    return "byte " + std::to_string(seen - bytes.begin()) + " of the " + name + " block is " +
           std::to_string(static_cast<unsigned char>(*seen)) + ", not " +
           std::to_string(static_cast<unsigned char>(*wanted));
  }
  if (signals == expected.signals) return {};
  return "it did [" + signals + "], not [" + expected.signals + "]";
}

CUresult on_another_thread(const std::function<CUresult()>& call) {
  CUresult result{};
  std::exception_ptr thrown;
  std::thread{[&, current = context()] {
    try {
      CU_OK(CtxSetCurrent(current));
      result = call();
    } catch (...) {
      thrown = std::current_exception();
    }
  }}.join();
  if (thrown) std::rethrow_exception(thrown);
  return result;
}

void expect_same(const Outcome& actual, const Outcome& expected, std::string_view what) {
  const std::string difference = actual.difference(expected);
  if (!difference.empty()) ADD_FAILURE() << what << ": " << difference;
}

DriverFixture::DriverFixture()
    : stream_{main_stream()},
      side_{side_stream()},
      words_{Region{memory_type(gl::Memory::device), "words", {small}}.storage().address} {
  constexpr std::array<std::uint32_t, fixture_words> zeros{};
  Storage{.address = words_, .size = sizeof zeros}.write(zeros.data(), stream_);
  finish();
}

// However the cell ends, nothing may go on waiting or touch the next cell's memory.
DriverFixture::~DriverFixture() {
  if (mapped_ != nullptr) set_gate(gate_open, gate_open);
  EXPECT_RESULT(cu().StreamSynchronize(side_), CUDA_SUCCESS);
  EXPECT_RESULT(cu().StreamSynchronize(stream_), CUDA_SUCCESS);
}

void DriverFixture::finish() const { CU_OK(StreamSynchronize(stream_)); }

void DriverFixture::run(CUgraphExec exec) const {
  CU_OK(GraphLaunch(exec, stream_));
  finish();
}

CUdeviceptr DriverFixture::word(std::size_t index) const {
  return words_ + (index * sizeof(std::uint32_t));
}

std::uint32_t DriverFixture::read(std::size_t index) const {
  std::uint32_t value = 0;
  Storage{.address = word(index), .size = sizeof value}.read(&value, stream_);
  finish();
  return value;
}

void DriverFixture::write(std::size_t index, std::uint32_t value) const {
  Storage{.address = word(index), .size = sizeof value}.write(&value, stream_);
  finish();
}

std::uint32_t& DriverFixture::mapped(std::size_t index) const {
  if (mapped_ == nullptr) {
    const Region region{memory_type(gl::Memory::pinned), "words", {small}};
    mapped_ = reinterpret_cast<std::uint32_t*>(region.storage().address);
    std::fill_n(mapped_, fixture_words - 2, 0);
    std::fill_n(mapped_ + fixture_words - 2, 2, gate_open);
  }
  return mapped_[index];
}

CUdeviceptr DriverFixture::mapped_word(std::size_t index) const {
  return reinterpret_cast<CUdeviceptr>(&mapped(index));
}

std::uint32_t DriverFixture::read_mapped(std::size_t index) const {
  return std::atomic_ref{mapped(index)}.load();
}

void DriverFixture::write_mapped(std::size_t index, std::uint32_t value) const {
  std::atomic_ref{mapped(index)}.store(value);
}

void DriverFixture::set_gate(std::uint32_t high, std::uint32_t low) const {
  write_mapped(fixture_words - 2, high);
  write_mapped(fixture_words - 1, low);
}

Place DriverFixture::in(std::string_view kind, std::size_t bytes) {
  return place(kind, "input", bytes);
}

Place DriverFixture::out(std::string_view kind, std::size_t bytes) {
  return place(kind, "output", bytes);
}

Place DriverFixture::place(std::string_view kind, std::string_view label, std::size_t bytes) {
  const auto type = std::ranges::find(memory_types(), kind, &MemoryType::name);
  if (type == memory_types().end()) throw std::logic_error{"no memory is " + std::string{kind}};
  const Storage storage =
      Region{*type, std::string{label}, {array_row_bytes, bytes / array_row_bytes}}.storage();
  const auto is_this = [&](const auto& block) {
    return block.second.address == storage.address && block.second.array == storage.array;
  };
  if (std::ranges::none_of(blocks_, is_this)) {
    blocks_.emplace_back(std::string{label}.append(" ").append(kind), storage);
  }
  if (storage.array != nullptr) return {CU_MEMORYTYPE_ARRAY, 0, storage.array};
  return {storage.host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE, storage.address};
}

CUevent DriverFixture::event(std::size_t index) {
  if (start_ == nullptr) start_ = new_event();
  while (events_.size() <= index) events_.push_back(new_event());
  return events_[index];
}

CUevent DriverFixture::gate_event() {
  if (gate_event_ == nullptr) gate_event_ = new_event();
  return gate_event_;
}

void DriverFixture::fill(std::size_t seed) const {
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    blocks_[i].second.write(noise().data() + ((331 * i) + (1999 * seed)) % noise_slack, stream_);
  }
  finish();
}

bool DriverFixture::is_stopped(AtGate expected) const {
  using namespace std::chrono_literals;
  const auto patience = expected == AtGate::stops ? 500us : 2s;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  do {
    const CUresult state = cu().StreamQuery(stream_);
    if (state == CUDA_SUCCESS) return false;
    if (state != CUDA_ERROR_NOT_READY) graphlet::check(state, "query the stream");
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return true;
}

Outcome DriverFixture::observe(const std::function<void()>& launch, AtGate expected) {
  fill(0);
  // An event that the launch records ends up later than start_, and any other earlier.
  if (!events_.empty()) {
    for (const Event& each : events_) CU_OK(EventRecord(each, stream_));
    CU_OK(EventRecord(start_, stream_));
    issue(Kernel{"spin", {std::uint64_t{10'000}}}, stream_);
  }
  if (expected != AtGate::ignores) set_gate(gate_closed_high, 0);
  // Streams may share a hardware queue, so none is held while another is expected to pass.
  if (expected == AtGate::stops && gate_event_ != nullptr) {
    issue(Batch{{Batch::wait32(gate_low(), gate_open, CU_STREAM_WAIT_VALUE_GEQ)}}, side_);
    CU_OK(EventRecord(gate_event_, side_));
  }

  launch();

  Outcome outcome;
  if (expected != AtGate::ignores) {
    if (is_stopped(expected)) outcome.signals += "stop at the gate;";
    set_gate(gate_open, gate_open);
  }
  if (gate_event_ != nullptr) CU_OK(StreamSynchronize(side_));
  finish();

  for (std::size_t i = 0; i < events_.size(); ++i) {
    float later = 0;
    CU_OK(EventElapsedTime(&later, start_, events_[i]));
    if (later > 0) outcome.signals += "record event " + std::to_string(i) + ";";
  }
  outcome.blocks.reserve(blocks_.size());
  for (const auto& [name, storage] : blocks_) {
    storage.read(outcome.blocks.emplace_back(name, std::string(storage.size, '\0')).second.data(),
                 stream_);
  }
  finish();
  return outcome;
}

Outcome DriverFixture::observe(CUgraphExec exec, AtGate expected) {
  return observe([&] { CU_OK(GraphLaunch(exec, stream_)); }, expected);
}

}  // namespace cts::raw
