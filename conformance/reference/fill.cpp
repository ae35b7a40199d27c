// Memsets. Every one is a two-dimensional memset.
#include <algorithm>
#include <cstring>

#include "reference/device.hpp"
#include "reference/memory.hpp"
#include "reference/stream.hpp"

namespace reference {
namespace {

struct Fill : Operation {
  explicit Fill(const CUDA_MEMSET_NODE_PARAMS_v2& params)
      : Operation{CU_GRAPH_NODE_TYPE_MEMSET}, given{params} {
    const auto& [dst, pitch, value, element, width, height, context] = params;
    require(element == 1 || element == 2 || element == 4, "an element has 1, 2 or 4 bytes");
    require(width > 0 && height > 0, "the memset is empty");
    require(width <= device_memory && height <= INT32_MAX, "the memset is too large");
    require(dst % element == 0, "the address is not aligned to an element");
    require(height == 1 || (pitch >= row_bytes() && pitch <= INT32_MAX && pitch % element == 0),
            "the pitch does not suit the rows");
    require(memory_at(dst) != Memory::pageable, "the device cannot set pageable memory");
    check_range(dst, span());
    given.ctx = the_context();
  }

  [[nodiscard]] std::size_t row_bytes() const { return given.width * given.elementSize; }
  [[nodiscard]] std::size_t span() const { return (given.height - 1) * given.pitch + row_bytes(); }

  void read(CUgraphNodeParams& params) const override { params.memset = given; }

  [[nodiscard]] std::string detail() const override {
    return std::to_string(given.value) + ", " + std::to_string(row_bytes() * given.height);
  }

  [[nodiscard]] std::vector<CUdeviceptr> addresses() const override { return {given.dst}; }
  [[nodiscard]] bool runs_on_device() const override { return true; }

  void check_update(const Operation& operation) const override {
    const CUDA_MEMSET_NODE_PARAMS_v2& next = static_cast<const Fill&>(operation).given;
    require_match(given.height == next.height, "a memset's height cannot change");
    require_match(given.height == 1 || (given.width == next.width && given.pitch == next.pitch &&
                                        given.elementSize == next.elementSize),
                  "a memset of several rows cannot change its shape");
  }

  Turn run(const TaskPtr& /*task*/) const override {
    for (std::size_t y = 0; y < given.height; ++y) {
      for (std::size_t x = 0; x < row_bytes(); x += piece_bytes) {
        const CUdeviceptr address = given.dst + y * given.pitch + x;
        const std::size_t size = std::min(piece_bytes, row_bytes() - x);
        if (given.value == 0 && is_blank(address, size)) continue;
        std::byte* const piece = reach(address, size, given.value == 0);
        std::memcpy(piece, &given.value, given.elementSize);
        for (std::size_t done = given.elementSize; done < size; done *= 2) {
          std::memcpy(piece + done, piece, std::min(done, size - done));
        }
      }
    }
    return Turn::done;
  }

  CUDA_MEMSET_NODE_PARAMS_v2 given;
};

void issue_fill(const CUDA_MEMSET_NODE_PARAMS_v2& params, CUstream handle) {
  Stream& stream = Stream::use(handle);
  if (params.width > 0 && params.height > 0) stream.submit(std::make_shared<Fill>(params));
}

}  // namespace

OperationPtr make_fill(const CUDA_MEMSET_NODE_PARAMS_v2& params) {
  check_context(params.ctx);
  return std::make_shared<Fill>(params);
}

ENTRY_POINT(MemsetD8Async, 3020, CUdeviceptr dst, unsigned char value, std::size_t count,
            CUstream stream) {
  issue_fill({dst, 0, value, 1, count, 1}, stream);
}

ENTRY_POINT(MemsetD16Async, 3020, CUdeviceptr dst, unsigned short value, std::size_t count,
            CUstream stream) {
  issue_fill({dst, 0, value, 2, count, 1}, stream);
}

ENTRY_POINT(MemsetD32Async, 3020, CUdeviceptr dst, unsigned value, std::size_t count,
            CUstream stream) {
  issue_fill({dst, 0, value, 4, count, 1}, stream);
}

ENTRY_POINT(MemsetD2D8Async, 3020, CUdeviceptr dst, std::size_t pitch, unsigned char value,
            std::size_t width, std::size_t height, CUstream stream) {
  issue_fill({dst, pitch, value, 1, width, height}, stream);
}

ENTRY_POINT(MemsetD2D16Async, 3020, CUdeviceptr dst, std::size_t pitch, unsigned short value,
            std::size_t width, std::size_t height, CUstream stream) {
  issue_fill({dst, pitch, value, 2, width, height}, stream);
}

ENTRY_POINT(MemsetD2D32Async, 3020, CUdeviceptr dst, std::size_t pitch, unsigned value,
            std::size_t width, std::size_t height, CUstream stream) {
  issue_fill({dst, pitch, value, 4, width, height}, stream);
}

}  // namespace reference
