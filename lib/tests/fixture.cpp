#include "fixture.hpp"

#include <chrono>
#include <thread>

#include "kernels/kernels.hpp"
#include "reference/control.hpp"

namespace unit {
namespace {

const reference::Control& control() {
  static const reference::Control found{gl::driver().library};
  return found;
}

std::size_t misuses() { return control() ? control().misuses() : 0; }

CUstreamCaptureMode capture_mode() {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  gl::driver().ThreadExchangeStreamCaptureMode(&mode);
  return mode;
}

/// A driver runs the destructors of user objects some time later; the reference can be told to.
void release_until(const std::function<bool()>& done) {
  gl::drain();
  for (int round = 0; round < (control() ? 4 : 500) && !done(); ++round) {
    if (control()) {
      control().live_objects(nullptr);
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    gl::drain();
  }
}

}  // namespace

void check_error(const gl::Error* thrown, CUresult code, std::string_view words, const char* file,
                 int line) {
  if (thrown != nullptr && thrown->code() == code && contains(thrown->what(), words)) return;
  ADD_FAILURE_AT(file, line) << "expected: ..." << words << "... (" << gl::result_name(code)
                             << ")\n  actual: "
                             << (thrown != nullptr ? thrown->what() : "no error");
}

testing::AssertionResult contains(std::string_view text, std::string_view words) {
  if (text.find(words) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << text << "\" lacks \"" << words << '"';
}

bool on_reference() { return static_cast<bool>(control()); }

std::string live_objects() {
  release_until([] { return gl::collect() == 0; });
  return control() ? control().live_objects(nullptr) : "";
}

bool is_released(const std::weak_ptr<gl::Resource>& resource) {
  release_until([&] { return resource.expired(); });
  return resource.expired();
}

Tidy::Tidy() : misuses_before_{misuses()}, live_before_{live_objects()} {}

Tidy::~Tidy() {
  EXPECT_EQ(live_objects(), live_before_) << "driver objects leaked";
  EXPECT_EQ(gl::collect(), 0U) << "releases still wait";
  EXPECT_EQ(misuses(), misuses_before_) << "a stale handle, a double free or a call in a callback";
  EXPECT_EQ(capture_mode(), CU_STREAM_CAPTURE_MODE_GLOBAL);
}

const void* Fixture::image() { return cts::kernel_image(); }

gl::Buffer Fixture::words(const Words& values, gl::Memory memory) const {
  gl::Buffer buffer{device, 4 * values.size(), memory};
  stream.write(buffer, values);
  return buffer;
}

Words Fixture::read(const gl::Span& memory) const { return stream.read<std::uint32_t>(memory); }

Words Fixture::run(gl::Executable& executable, const gl::Span& output) const {
  stream.write(output, Words(output.size() / 4));
  executable.launch(stream);
  return read(output);
}

Words Fixture::run(const gl::Graph& graph, const gl::Span& output) const {
  gl::Executable executable = graph.instantiate();
  return run(executable, output);
}

gl::Kernel Fixture::kernel(const std::string& name, gl::Arguments args) const {
  return {.function = module.function(name), .args = std::move(args)};
}

gl::Kernel Fixture::store(const gl::Span& word, std::uint32_t value) const {
  return kernel("store", {word, value});
}

gl::Kernel Fixture::mix(const gl::Span& word, std::uint32_t value) const {
  return kernel("mix", {word, value});
}

gl::Graph Fixture::chain(const gl::Span& word, const Words& values) const {
  gl::Graph graph{device};
  std::vector<gl::Dependency> last;
  for (const std::uint32_t value : values) last = {graph.add(mix(word, value), last)};
  return graph;
}

Words mixed(const Words& values) {
  std::uint32_t result = 0;
  for (const std::uint32_t value : values) result = result * 31 + value;
  return {result};
}

void ReferenceFixture::SetUp() {
  if (!on_reference()) GTEST_SKIP() << "needs the reference driver";
}

}  // namespace unit
