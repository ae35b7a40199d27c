#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <stdexcept>
#include <utility>
#include <vector>

namespace graphlet::detail {

/// A list that needs no allocation for up to `few` values.
template <class T, std::size_t few>
class SmallList {
 public:
  SmallList() = default;

  void push_back(T value) {
    if (count_ < few && many_.empty()) [[likely]] {
      few_[count_++] = std::move(value);
    } else {
      spill(std::move(value));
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
  [[nodiscard]] T& operator[](std::size_t index) { return data()[index]; }
  [[nodiscard]] const T& operator[](std::size_t index) const { return data()[index]; }
  /// Throws std::out_of_range.
  [[nodiscard]] const T& at(std::size_t index) const {
    if (index >= size()) throw std::out_of_range{"the list has no such element"};
    return data()[index];
  }

  bool operator==(const SmallList& other) const { return std::ranges::equal(*this, other); }

 protected:
  template <class... Values>
  explicit SmallList(std::in_place_t /*from*/, Values&&... values)
    requires(sizeof...(Values) <= few)
      : count_{sizeof...(Values)}, few_{T(std::forward<Values>(values))...} {}
  template <class... Values>
  explicit SmallList(std::in_place_t /*from*/, Values&&... values) {
    many_.reserve(sizeof...(Values));
    (many_.emplace_back(std::forward<Values>(values)), ...);
  }

 private:
  [[gnu::noinline]] void spill(T value) {
    many_.insert(many_.end(), std::move_iterator{few_.begin()},
                 std::move_iterator{few_.begin() + count_});
    count_ = 0;
    many_.push_back(std::move(value));
  }

  // Only one of the two holds values.
  std::vector<T> many_;
  std::size_t count_ = 0;
  std::array<T, few> few_{};
};

}  // namespace graphlet::detail
