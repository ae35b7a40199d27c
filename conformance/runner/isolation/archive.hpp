// Values as bytes, for a message between two processes of this one program.
#pragma once

#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace cts {

/// Writes or reads, so that one list of fields serves both. A type that is not plain bytes gives
/// that list as `void fields(auto& all) { all(first, second); }`.
class Archive {
 public:
  Archive() = default;
  explicit Archive(std::string_view input) : input_{input}, reading_{true} {}

  template <class... T>
  void operator()(T&... values) {
    (transfer(values), ...);
  }

  [[nodiscard]] std::string take() { return std::move(output_); }

 private:
  void transfer_bytes(void* bytes, std::size_t size) {
    if (!reading_) {
      output_.append(static_cast<const char*>(bytes), size);
      return;
    }
    if (size > input_.size()) throw std::runtime_error{"a message between processes is cut short"};
    std::memcpy(bytes, input_.data(), size);
    input_.remove_prefix(size);
  }

  template <class T>
  void transfer(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      transfer_bytes(&value, sizeof value);
    } else {
      value.fields(*this);
    }
  }

  template <class List>
  void transfer_size(List& list) {
    std::size_t size = list.size();
    transfer(size);
    if (reading_) list.resize(size);
  }

  void transfer(std::string& text) {
    transfer_size(text);
    transfer_bytes(text.data(), text.size());
  }

  template <class T>
  void transfer(std::vector<T>& list) {
    transfer_size(list);
    for (T& element : list) transfer(element);
  }

  std::string output_;
  std::string_view input_;
  bool reading_ = false;
};

template <class T>
[[nodiscard]] std::string packed(const T& value) {
  Archive archive;
  archive(const_cast<T&>(value));  // Writing changes nothing.
  return archive.take();
}

template <class T>
[[nodiscard]] T unpacked(std::string_view message) {
  T value{};
  Archive{message}(value);
  return value;
}

}  // namespace cts
