// What every test of the library starts from, and the checks that it ends with.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <graphlet/graphlet.hpp>
#include <string>
#include <string_view>
#include <vector>

/// Expects the expression to throw an Error with the code CUDA_ERROR_<name> and these words in it.
#define EXPECT_ERROR(name, words, ...) EXPECT_ERROR_CODE(CUDA_ERROR_##name, words, __VA_ARGS__)
#define EXPECT_ERROR_CODE(code, words, ...)                        \
  do {                                                             \
    try {                                                          \
      static_cast<void>(__VA_ARGS__);                              \
      unit::check_error(nullptr, code, words, __FILE__, __LINE__); \
    } catch (const graphlet::Error& thrown) {                      \
      unit::check_error(&thrown, code, words, __FILE__, __LINE__); \
    }                                                              \
  } while (false)

namespace unit {

namespace gl = graphlet;
using Words = std::vector<std::uint32_t>;

void check_error(const gl::Error* thrown, CUresult code, std::string_view words, const char* file,
                 int line);
[[nodiscard]] testing::AssertionResult contains(std::string_view text, std::string_view words);

[[nodiscard]] bool on_reference();

/// Lets all releases finish. Returns the reference driver's list of live objects; on a GPU,
/// nothing.
std::string live_objects();

/// Whether the resource is released once all work and all releases have finished.
[[nodiscard]] bool is_released(const std::weak_ptr<gl::Resource>& resource);

/// The object, after its value has been moved away.
template <class T>
T moved_from(T object) {
  const T taker = std::move(object);
  return object;  // NOLINT(bugprone-use-after-move)
}

/// Fails a test that leaks, misuses the driver, or leaves this thread's capture mode changed.
class Tidy : public testing::Test {
 public:
  Tidy();
  ~Tidy() override;

 private:
  std::size_t misuses_before_;
  std::string live_before_;
};

/// A device, a stream and the suite's kernels. A test of this fixture also runs on a GPU.
class Fixture : public Tidy {
 public:
  [[nodiscard]] gl::Buffer words(const Words& values, gl::Memory memory = gl::Memory::device) const;
  [[nodiscard]] Words read(const gl::Span& memory) const;

  /// Zeroes `output`, launches, and reads it.
  [[nodiscard]] Words run(gl::Executable& executable, const gl::Span& output) const;
  [[nodiscard]] Words run(const gl::Graph& graph, const gl::Span& output) const;

  [[nodiscard]] gl::Kernel kernel(const std::string& name, gl::Arguments args) const;
  /// word = value
  [[nodiscard]] gl::Kernel store(const gl::Span& word, std::uint32_t value) const;
  /// word = word * 31 + value, so that the result tells the order.
  [[nodiscard]] gl::Kernel mix(const gl::Span& word, std::uint32_t value) const;
  /// A chain of `mix` nodes, one for each value.
  [[nodiscard]] gl::Graph chain(const gl::Span& word, const Words& values) const;

  gl::Device device;
  gl::Stream stream{device};
  gl::Module module{device, image()};

 private:
  static const void* image();
};

/// What chain() leaves in a word that was 0.
[[nodiscard]] Words mixed(const Words& values);

/// Word number `index` of a buffer.
[[nodiscard]] inline gl::Span word(const gl::Span& memory, std::size_t index) {
  return memory.subspan(4 * index, 4);
}

/// For tests that make the driver fail or pretend, or that rely on a choice that cuda.h leaves to
/// it. A GPU skips them.
class ReferenceFixture : public Fixture {
 protected:
  void SetUp() override;
};

}  // namespace unit
