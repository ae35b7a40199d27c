#include "cells/driver/scene.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <random>
#include <thread>

namespace cts::raw {
namespace {

constexpr std::size_t scene_words = 18;
constexpr std::size_t noise_slack = 4096;

const std::string& noise() {
  static const std::string bytes = [] {
    std::minstd_rand random;
    std::string result(Scene::large + noise_slack, '\0');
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

void expect_same(const Outcome& actual, const Outcome& expected, std::string_view what) {
  const std::string difference = actual.difference(expected);
  if (!difference.empty()) ADD_FAILURE() << what << ": " << difference;
}

Scene::Scene()
    : stream_{main_stream()},
      side_{side_stream()},
      words_{static_cast<std::uint32_t*>(block("pinned", "words", small).start.pointer())} {
  std::fill_n(words_, scene_words, 0);
  set_gate(gate_open, gate_open);
}

// However the cell ends, nothing may go on waiting or touch the next cell's memory.
Scene::~Scene() {
  set_gate(gate_open, gate_open);
  EXPECT_RESULT(cu().StreamSynchronize(side_), CUDA_SUCCESS);
  EXPECT_RESULT(cu().StreamSynchronize(stream_), CUDA_SUCCESS);
}

void Scene::finish() const { CU_OK(StreamSynchronize(stream_)); }

void Scene::run(CUgraphExec exec) const {
  CU_OK(GraphLaunch(exec, stream_));
  finish();
}

CUdeviceptr Scene::word(std::size_t index) const {
  return reinterpret_cast<CUdeviceptr>(words_ + index);
}

std::uint32_t Scene::read(std::size_t index) const { return std::atomic_ref{words_[index]}.load(); }

void Scene::write(std::size_t index, std::uint32_t value) const {
  std::atomic_ref{words_[index]}.store(value);
}

void Scene::set_gate(std::uint32_t high, std::uint32_t low) const {
  write(scene_words - 2, high);
  write(scene_words - 1, low);
}

Place Scene::in(std::string_view kind, std::size_t bytes) { return place(kind, "input", bytes); }

Place Scene::out(std::string_view kind, std::size_t bytes) { return place(kind, "output", bytes); }

Place Scene::place(std::string_view kind, std::string_view label, std::size_t bytes) {
  const Block& found = block(kind, label, bytes);
  if (std::find(blocks_.begin(), blocks_.end(), &found) == blocks_.end()) blocks_.push_back(&found);
  return found.start;
}

CUevent Scene::event(std::size_t index) {
  if (start_ == nullptr) start_ = new_event();
  while (events_.size() <= index) events_.push_back(new_event());
  return events_[index];
}

CUevent Scene::gate_event() {
  if (gate_event_ == nullptr) gate_event_ = new_event();
  return gate_event_;
}

void Scene::fill(std::size_t seed) const {
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    blocks_[i]->write(noise().data() + ((331 * i) + (1999 * seed)) % noise_slack, stream_);
  }
  finish();
}

bool Scene::is_stopped(AtGate expected) const {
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

Outcome Scene::observe(const std::function<void()>& launch, AtGate expected) {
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
  if (expected != AtGate::ignores && is_stopped(expected)) outcome.signals += "stop at the gate;";
  set_gate(gate_open, gate_open);
  if (gate_event_ != nullptr) CU_OK(StreamSynchronize(side_));
  finish();

  for (std::size_t i = 0; i < events_.size(); ++i) {
    float later = 0;
    CU_OK(EventElapsedTime(&later, start_, events_[i]));
    if (later > 0) outcome.signals += "record event " + std::to_string(i) + ";";
  }
  outcome.blocks.reserve(blocks_.size());
  for (const Block* each : blocks_) {
    each->read(
        outcome.blocks.emplace_back(each->name, std::string(each->bytes, '\0')).second.data(),
        stream_);
  }
  finish();
  return outcome;
}

Outcome Scene::observe(CUgraphExec exec, AtGate expected) {
  return observe([&] { CU_OK(GraphLaunch(exec, stream_)); }, expected);
}

}  // namespace cts::raw
