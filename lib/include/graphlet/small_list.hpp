#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <utility>

namespace graphlet::detail {

/// A list that needs no allocation for up to `few` values. A moved-from list is empty. It moves
/// values as bytes, so none may point into itself.
template <class T, std::uint32_t few>
class SmallList {
 public:
  SmallList() noexcept : data_{few_} {}
  SmallList(const SmallList& other) : SmallList{} {
    for (const T& value : other) emplace_back(value);
  }
  SmallList(SmallList&& other) noexcept : SmallList{} { take(other); }
  SmallList& operator=(const SmallList& other) {
    if (size_ != other.size_) {
      *this = SmallList{other};
    } else if (this != &other) {
      std::ranges::copy(other, data_);
    }
    return *this;
  }
  SmallList& operator=(SmallList&& other) noexcept {
    if (this == &other) return *this;
    release();
    take(other);
    return *this;
  }
  ~SmallList() { release(); }

  void push_back(T value) { emplace_back(std::move(value)); }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* data() { return data_; }
  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] T* begin() { return data_; }
  [[nodiscard]] T* end() { return data_ + size_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }
  [[nodiscard]] T& operator[](std::size_t index) { return data_[index]; }
  [[nodiscard]] const T& operator[](std::size_t index) const { return data_[index]; }
  /// Throws std::out_of_range.
  [[nodiscard]] const T& at(std::size_t index) const {
    if (index >= size_) throw std::out_of_range{"the list has no such element"};
    return data_[index];
  }

  bool operator==(const SmallList& other) const { return std::ranges::equal(*this, other); }

 protected:
  /// `source` must not be in this list.
  template <class Source>
  void emplace_back(Source&& source) {
    if (size_ == capacity_) [[unlikely]] {
      grow();
    }
    std::construct_at(end(), std::forward<Source>(source));
    ++size_;
  }

 private:
  [[gnu::noinline]] void grow() {
    const std::uint32_t count = size_;
    T* const larger = std::allocator<T>{}.allocate(std::size_t{2} * count);
    std::uninitialized_move(begin(), end(), larger);
    release();
    data_ = larger;
    size_ = count;
    capacity_ = 2 * count;
  }

  /// Takes all values, into a list that has just been made or released.
  void take(SmallList& other) noexcept {
    const std::uint32_t count = size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, few);
    if (capacity_ != few) {
      data_ = std::exchange(other.data_, other.few_);
      return;
    }
    data_ = few_;
    for (std::uint32_t index = 0; index < count && index < few; ++index) {
      std::memcpy(static_cast<void*>(few_ + index), static_cast<void*>(other.few_ + index),
                  sizeof(T));
    }
  }

  void release() noexcept {
    std::destroy(begin(), end());
    if (capacity_ != few) std::allocator<T>{}.deallocate(data_, capacity_);
  }

  T* data_;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = few;
  union {         // So that only the values in use are made, moved and destroyed.
    T few_[few];  // NOLINT(*-avoid-c-arrays)
  };
};

}  // namespace graphlet::detail
