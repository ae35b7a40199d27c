#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>
#include <vector>

namespace graphlet::detail {

/// A list of plain values, which needs no allocation for up to `few` of them.
template <class T, std::size_t few>
class SmallList {
 public:
  void push_back(T value) {
    if (count_ < few && many_.empty()) [[likely]] {
      few_[count_++] = value;
    } else {
      spill(value);
    }
  }

  [[nodiscard]] std::size_t size() const { return count_ + many_.size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] T* data() { return many_.empty() ? few_.data() : many_.data(); }
  [[nodiscard]] const T* data() const { return many_.empty() ? few_.data() : many_.data(); }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] T* end() { return data() + size(); }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size(); }

  bool operator==(const SmallList& other) const { return std::ranges::equal(*this, other); }

 private:
  [[gnu::noinline]] void spill(T value) {
    if (many_.empty()) many_.assign(few_.begin(), few_.begin() + std::exchange(count_, 0));
    many_.push_back(value);
  }

  // Only one of the two holds values.
  std::size_t count_ = 0;
  std::array<T, few> few_{};
  std::vector<T> many_;
};

}  // namespace graphlet::detail
