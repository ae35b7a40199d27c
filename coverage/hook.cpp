// Gives each GoogleTest case its own gcov counts. Linked into a test program, it does nothing
// unless GRAPHLET_COVERAGE_DIR names a folder. There each process appends to a journal, a line at a
// time, so that a crash loses only the running test:
//
//     counts ID STAMP FUNCTION COUNT... | OBJECT    one function's counters, when first seen
//     test ID... | NAME                             all that one test ran; no NAME: between tests
//
// Thousands of tests run a function in the same few ways, which is what keeps the journal small.

#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>

extern "C" void __gcov_dump();
extern "C" void __gcov_reset();

namespace {

namespace fs = std::filesystem;

/// Removes a value from the front of a counter file, whose layout is that of GCC 12 and later.
template <class T>
T take(std::string_view& bytes) {
  if (bytes.size() < sizeof(T)) throw std::runtime_error{"a gcov counter file is cut short"};
  T value;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

/// A case of graphlet-cts may run any cell, and says which in a property.
std::string name_of(const testing::TestInfo& test) {
  for (int i = 0; i < test.result()->test_property_count(); ++i) {
    const testing::TestProperty& property = test.result()->GetTestProperty(i);
    if (std::string_view{property.key()} == "cell") return property.value();
  }
  return std::string{test.test_suite_name()} + '.' + test.name();
}

class Journal : public testing::EmptyTestEventListener {
 public:
  explicit Journal(const fs::path& folder) : scratch_{(folder / "XXXXXX").string()} {
    if (mkdtemp(scratch_.data()) == nullptr) {
      throw std::runtime_error{"cannot write in GRAPHLET_COVERAGE_DIR, " + folder.string()};
    }
    setenv("GCOV_PREFIX", scratch_.c_str(), 1);
    file_.open(scratch_ + ".journal");
    file_.exceptions(std::ios::failbit | std::ios::badbit);
  }

  void OnTestStart(const testing::TestInfo& /*test*/) override {
    if (!started_) record("");
    started_ = true;
  }

  void OnTestEnd(const testing::TestInfo& test) override { record(name_of(test)); }

  void OnTestProgramEnd(const testing::UnitTest& /*tests*/) override { record(""); }

 private:
  void record(const std::string& test) {
    __gcov_dump();
    __gcov_reset();
    std::string ids;
    for (const auto& entry : fs::recursive_directory_iterator{scratch_}) {
      if (!entry.is_regular_file()) continue;
      std::string bytes(entry.file_size(), '\0');
      std::ifstream{entry.path()}.read(bytes.data(), std::ssize(bytes));
      fs::remove(entry);  // or the next dump would add to it
      read_counters(entry.path().string().substr(scratch_.size()), bytes, ids);
    }
    file_ << "test" << ids << " | " << test << std::endl;
  }

  void read_counters(const std::string& object, std::string_view bytes, std::string& ids) {
    constexpr std::uint32_t function_tag = 0x01000000;
    constexpr std::uint32_t arcs_tag = 0x01a10000;
    struct Header {
      std::uint32_t magic, version, stamp, checksum;
    };

    const auto header = take<Header>(bytes);
    auto& functions = known_[object];
    std::uint32_t function = 0;
    while (const auto tag = take<std::uint32_t>(bytes)) {
      const auto length = take<std::int32_t>(bytes);
      if (length <= 0) continue;  // A negative length stands for that many zeros.
      std::string_view body = bytes.substr(0, static_cast<std::size_t>(length));
      bytes.remove_prefix(body.size());
      if (tag == function_tag) function = take<std::uint32_t>(body);
      if (tag != arcs_tag) continue;

      std::string& id = functions[function][std::string{body}];
      if (id.empty()) {
        id = ' ' + std::to_string(next_id_++);
        file_ << "counts" << id << ' ' << header.stamp << ' ' << function;
        while (!body.empty()) file_ << ' ' << take<std::int64_t>(body);
        file_ << " | " << object << '\n';
      }
      ids += id;
    }
  }

  using IdOfCounts = std::unordered_map<std::string, std::string>;

  std::string scratch_;
  std::ofstream file_;
  std::unordered_map<std::string, std::unordered_map<std::uint32_t, IdOfCounts>> known_;
  int next_id_ = 0;
  bool started_ = false;
};

[[maybe_unused]] const bool listening = [] {
  const char* folder = std::getenv("GRAPHLET_COVERAGE_DIR");
  if (folder != nullptr) testing::UnitTest::GetInstance()->listeners().Append(new Journal{folder});
  return folder != nullptr;
}();

}  // namespace
