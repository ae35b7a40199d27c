#include "harness/workloads/fills.hpp"

namespace cts {
namespace {

void put_little_endian(Bytes& bytes, std::size_t offset, std::uint64_t value, std::size_t width) {
  for (std::size_t byte = 0; byte < width; ++byte) {
    bytes.at(offset + byte) = static_cast<std::uint8_t>(value >> (8 * byte));
  }
}

class Fill : public Workload {
 public:
  Fill(const Setup& setup, std::size_t height, bool reshaped)
      : Workload{setup}, height_{height}, reshaped_{reshaped} {}

  op::Params params(Version version) override {
    return gl::Memset{dst(version).span(offset(version)),
                      value(version),
                      element(version),
                      width(version),
                      height_,
                      height_ > 1 ? layout::pitch : 0};
  }

 private:
  [[nodiscard]] unsigned element(Version version) const {
    const std::size_t step = subcase() < memset_subcases ? 0 : by(version, 0, 1);
    return 1U << ((subcase() + step) % memset_subcases);
  }
  // Aligned to the element, and to nothing larger.
  [[nodiscard]] std::size_t offset(Version version) const {
    return element(version) * by(version, 3UL, 261UL);
  }
  [[nodiscard]] std::size_t width(Version version) const {
    return reshaped_ ? by(version, 35UL, 101UL) : 35;
  }
  [[nodiscard]] std::uint32_t value(Version version) const {
    return by(version, 0xA1B2C3D4U, 0x0F1E2D3CU) >> (32 - 8 * element(version));
  }

  void model(Version version, Images& memory) const override {
    Bytes& bytes = memory[&dst(version)];
    for (std::size_t row = 0; row < height_; ++row) {
      for (std::size_t column = 0; column < width(version); ++column) {
        put_little_endian(bytes, offset(version) + row * layout::pitch + column * element(version),
                          value(version), element(version));
      }
    }
  }

  std::size_t height_;
  bool reshaped_;
};

class Batch : public Workload {
 public:
  Batch(const Setup& setup, std::size_t width) : Workload{setup}, width_{width} {}

  // The wait is for the batch's own write, so it cannot go unmet.
  op::Params params(Version version) override {
    const auto write =
        width_ == 8 ? CU_STREAM_MEM_OP_WRITE_VALUE_64 : CU_STREAM_MEM_OP_WRITE_VALUE_32;
    const auto wait = width_ == 8 ? CU_STREAM_MEM_OP_WAIT_VALUE_64 : CU_STREAM_MEM_OP_WAIT_VALUE_32;
    const gl::Span first = dst(version).span(offset(version), width_);
    const gl::Span second = dst(version).span(offset(version) + 64, width_);
    return gl::BatchMemOp{{{write, first, value(version)},
                           {wait, first, value(version), CU_STREAM_WAIT_VALUE_EQ},
                           {write, second, value(version) + 1}}};
  }

 private:
  [[nodiscard]] std::size_t offset(Version version) const {
    return width_ * by(version, 1UL, 41UL);
  }
  [[nodiscard]] std::uint64_t value(Version version) const {
    return by(version, 0x1122334455667788ULL, 0x7A6B5C4D3E2F1001ULL) >> (64 - 8 * width_);
  }

  void model(Version version, Images& memory) const override {
    put_little_endian(memory[&dst(version)], offset(version), value(version), width_);
    put_little_endian(memory[&dst(version)], offset(version) + 64, value(version) + 1, width_);
  }

  std::size_t width_;
};

}  // namespace

std::unique_ptr<Workload> make_memset(const Setup& setup, std::size_t height, bool reshaped) {
  return std::make_unique<Fill>(setup, height, reshaped);
}

std::unique_ptr<Workload> make_batch(const Setup& setup, std::size_t width) {
  return std::make_unique<Batch>(setup, width);
}

}  // namespace cts
