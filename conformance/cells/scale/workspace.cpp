#include "cells/scale/workspace.hpp"

#include <cstring>

namespace cts::scale {
namespace {

std::uint32_t word_for(std::size_t salt) {
  return static_cast<std::uint32_t>(salt + 1) * 0x9E3779B1U;
}

std::shared_ptr<const raw::Work> batch_of_writes(CUdeviceptr dst, std::size_t bytes,
                                                 std::uint32_t word) {
  std::vector<raw::Batch::Operation> writes;
  for (std::size_t i = 0; i < bytes; i += 4) writes.push_back(raw::Batch::write32(dst + i, word));
  return std::make_shared<raw::Batch>(writes);
}

CUstream workspace_stream() {
  static CUstream stream = nullptr;
  if (stream == nullptr) create_for_process([] { stream = raw::new_stream().release(); });
  return stream;
}

}  // namespace

const Axis<NodeKind> node_axis{
    "node",
    {{"kernel", {Writer::kernel}},
     {"copy", {Writer::copy}},
     {"upload", {Writer::copy}, "pinned", "device"},
     {"download", {Writer::copy}, "device", "pinned"},
     {"memset", {Writer::memset}},
     {"host", {Writer::host}, "pinned", "pinned"},
     {"batch", {Writer::batch}},
     {"child", {Writer::child}},
     {"mixed", {Writer::kernel, Writer::copy, Writer::memset, Writer::copy, Writer::kernel}}}};

Matrix where_node_fits(const Matrix& cells, const Predicate& disables) {
  return cells.omit(node_axis.is("host", "batch") && path_axis.is("if"), "a body cannot hold it")
      .omit(node_axis.is("child") && path_axis.is("capture"), "a capture makes no child")
      .omit(node_axis.is("host", "batch", "child") && disables, "it cannot be disabled")
      .omit(node_axis.is("memset", "mixed") && disables,
            "driver.disabled_node_keeps_order has the defect that would make this a race");
}

void Workspace::Addition::operator()() const {
  for (std::size_t i = 0; i < bytes; ++i) dst[i] = static_cast<std::uint8_t>(src[i] + add);
}

Workspace::Workspace() : stream_{workspace_stream()} {}

Workspace::~Workspace() { EXPECT_RESULT(raw::cu().CtxSynchronize(), CUDA_SUCCESS); }

Mirror& Workspace::memory(std::string_view kind, std::string_view label, std::size_t bytes) {
  return mirrors_.emplace_back(kind, label, bytes);
}

Step Workspace::write(Writer writer, Spot dst, Spot src, std::size_t bytes, std::size_t salt) {
  const raw::Place to = dst.mirror.place(dst.offset);
  const raw::Place from = src.mirror.place(src.offset);
  const std::uint32_t word = word_for(salt);
  const bool copies = writer == Writer::copy || writer == Writer::copy_3d;
  const Addition model{dst.mirror.model(dst.offset), src.mirror.model(src.offset), bytes,
                       static_cast<std::uint8_t>(copies ? 0 : word)};
  const auto fill_model = [model, word] {
    for (std::size_t i = 0; i < model.bytes; i += 4) std::memcpy(model.dst + i, &word, 4);
  };
  switch (writer) {
    case Writer::copy:
      return {std::make_shared<raw::Copy>(to, from, bytes), model};
    case Writer::copy_3d: {
      auto copy = std::make_shared<raw::Copy>(to, from, bytes / 4);
      copy->srcPitch = copy->dstPitch = bytes / 4;
      copy->Depth = copy->Height = copy->srcHeight = copy->dstHeight = 2;
      return {copy, model};
    }
    case Writer::memset:
      return {std::make_shared<raw::Fill>(to, word, 4, bytes / 4), fill_model};
    case Writer::batch:
      return {batch_of_writes(to, bytes, word), fill_model};
    case Writer::host:
      host_work_.push_back({static_cast<std::uint8_t*>(to.pointer()),
                            static_cast<std::uint8_t*>(from.pointer()), bytes, model.add});
      return {std::make_shared<raw::Callback>([](void* work) { (*static_cast<Addition*>(work))(); },
                                              &host_work_.back()),
              model};
    default:
      raw::Kernel kernel{"transform",
                         {to, from, static_cast<std::uint32_t>(bytes), std::uint32_t{model.add}}};
      if (bytes > 1024) kernel.block.x = 1024;
      if (writer == Writer::child) return {std::make_shared<raw::Child>(graph_of(kernel)), model};
      return {std::make_shared<raw::Kernel>(std::move(kernel)), model};
  }
}

void Workspace::refill() {
  issue(raw::delay(), stream_);
  for (Mirror& mirror : mirrors_) mirror.refill(stream_);
}

void Workspace::expect_model(std::string_view when) {
  for (const Mirror& mirror : mirrors_) {
    const std::string difference = mirror.difference(mirror.download(stream_));
    if (!difference.empty()) ADD_FAILURE() << when << ": " << difference;
  }
}

void Workspace::expect_launch(const Instance& instance, const Plan& plan, std::string_view when) {
  refill();
  instance.launch(stream_);
  run_model(plan);
  expect_model(when);
}

Step delay_step() { return {.work = std::make_shared<raw::Kernel>(raw::delay()), .outer = true}; }

Step mix_step(Spot word, std::size_t value) {
  const auto added = static_cast<std::uint32_t>(value);
  return {std::make_shared<raw::Kernel>(raw::mix(word.mirror.place(word.offset), added)),
          [model = word.mirror.model(word.offset), added] {
            std::uint32_t mixed = 0;
            std::memcpy(&mixed, model, sizeof mixed);
            mixed = (mixed * 31) + added;
            std::memcpy(model, &mixed, sizeof mixed);
          }};
}

}  // namespace cts::scale
