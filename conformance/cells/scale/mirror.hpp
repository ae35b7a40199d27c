// A block of memory, and the host's model of what it holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "subjects/driver/work.hpp"

namespace cts::scale {

using Bytes = std::vector<std::uint8_t>;

/// The process's block of that type of memory, label and size.
[[nodiscard]] raw::Place lasting_memory(std::string_view kind, std::string_view label,
                                        std::size_t bytes);

class Mirror {
 public:
  static constexpr std::size_t largest = std::size_t{1} << 20;

  /// Two mirrors with one label and kind may not exist at once.
  Mirror(std::string_view kind, std::string_view label, std::size_t bytes);

  [[nodiscard]] raw::Place place(std::size_t offset = 0) const { return place_.plus(offset); }
  [[nodiscard]] std::uint8_t* model(std::size_t offset = 0) { return model_.data() + offset; }
  [[nodiscard]] std::size_t size() const { return model_.size(); }

  /// Gives memory and model bytes that they have not had lately, in the order of the stream.
  void refill(CUstream stream);
  /// The same for memory that the host can write, at once.
  void overwrite();

  /// Reads the memory in the order of the stream, and waits.
  [[nodiscard]] Bytes download(CUstream stream) const;
  /// Reads memory that the host can read, with no call to the driver.
  [[nodiscard]] Bytes peek() const;
  /// The first byte in which `seen` differs from the model, in words. Empty if there is none.
  [[nodiscard]] std::string difference(const Bytes& seen) const;

 private:
  /// Gives the model its next bytes, and returns where in the noise they are.
  std::size_t advance();

  std::string name_;
  raw::Place place_;
  Bytes model_;
  std::size_t noise_offset_;
};

}  // namespace cts::scale
