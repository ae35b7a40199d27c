// Loading a user's kernels: every form of image, from memory and from files as people save them.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "fixture.hpp"

namespace unit {
namespace {

namespace fs = std::filesystem;

// Not one of the suite's kernels, so only a GPU can run it.
constexpr const char* own_ptx = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry triple(.param .u64 dst, .param .u32 value) {
  .reg .b32 %r<2>;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd0, [dst];
  ld.param.u32 %r0, [value];
  mul.lo.u32 %r1, %r0, 3;
  cvta.to.global.u64 %rd1, %rd0;
  st.global.u32 [%rd1], %r1;
  ret;
}
)";

std::string contents(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream{file, std::ios::binary}.rdbuf();
  return text.str();
}

/// The text as editors and tools leave it.
std::vector<std::string> as_saved(const std::string& text) {
  const std::string mark = "\xEF\xBB\xBF";
  std::string crlf;
  for (const char letter : text) crlf += letter == '\n' ? "\r\n" : std::string{letter};
  return {text, crlf, mark + text, mark + crlf, "\n\n" + text + "\n\n", mark + crlf + '\0'};
}

class Modules : public Fixture {
 public:
  Modules() { EXPECT_NE(mkdtemp(folder.data()), nullptr); }
  ~Modules() override { fs::remove_all(folder); }

  [[nodiscard]] fs::path saved(const std::string& bytes) const {
    fs::path file = fs::path{folder} / "my kernels.img";
    std::ofstream{file, std::ios::binary} << bytes;
    return file;
  }

  /// Loads the image both ways. Only the graph keeps the module, and nothing keeps the image.
  void expect_runs(const std::string& image, const char* name, std::uint32_t result) const {
    const gl::Buffer out = words({0});
    for (const bool from_file : {false, true}) {
      const gl::Graph graph{device};
      graph.add(gl::Kernel{.function = (from_file ? gl::Module::load(device, saved(image))
                                                  : gl::Module{device, std::string{image}.c_str()})
                                           .function(name),
                           .args = {out, 14}});
      EXPECT_EQ(run(graph, out), Words{result});
    }
  }

  [[nodiscard]] int capability() const {
    return device.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  }

  std::string folder = (fs::temp_directory_path() / "graphlet-XXXXXX").string();
};

TEST_F(Modules, Fatbin) { expect_runs(contents(KERNELS_FATBIN), "store", 14); }

TEST_F(Modules, Cubin) {
  if (capability() != 9) GTEST_SKIP() << "the cubin is for compute capability 9";
  expect_runs(contents(KERNELS_CUBIN), "store", 14);
}

TEST_F(Modules, PtxHoweverItWasSaved) {
  if (on_reference()) {
    for (const auto& text : as_saved(contents(KERNELS_PTX))) expect_runs(text, "store", 14);
  } else {
    for (const auto& text : as_saved(own_ptx)) expect_runs(text, "triple", 42);
  }
}

TEST_F(Modules, MissingEmptyOrUnreadableFile) {
  EXPECT_ERROR(FILE_NOT_FOUND, "/absent.ptx: No such file or directory",
               gl::Module::load(device, fs::path{folder} / "absent.ptx"));
  EXPECT_ERROR(FILE_NOT_FOUND, folder + ": Is a directory", gl::Module::load(device, folder));
  EXPECT_ERROR(INVALID_IMAGE, "my kernels.img: it holds nothing",
               gl::Module::load(device, saved("")));
  EXPECT_ERROR(INVALID_VALUE, "the image is null", gl::Module{device, nullptr});
}

// Whether loading or the first lookup refuses it, and with which code, is the driver's choice.
TEST_F(Modules, Garbage) {
  for (const std::string& bytes : {std::string{"not GPU code\n"}, std::string{"\x01\0\x02", 3},
                                   std::string{".version 7.0 ?"}}) {
    try {
      static_cast<void>(gl::Module::load(device, saved(bytes)).function("store"));
      ADD_FAILURE() << "no error";
    } catch (const gl::Error& error) {
      EXPECT_TRUE(contains(error.what(), "fatbin, cubin or PTX"));
    }
  }
}

// The driver is not told an image's size, and would read on past the end.
TEST_F(Modules, FileThatWasCutShort) {
  for (const std::string& image : {contents(KERNELS_FATBIN), contents(KERNELS_CUBIN)}) {
    for (const std::size_t size : {std::size_t{6}, image.size() / 2, image.size() - 1}) {
      EXPECT_ERROR(INVALID_IMAGE, "my kernels.img: it is cut short",
                   gl::Module::load(device, saved(image.substr(0, size))));
    }
  }
}

TEST_F(Modules, PtxInUtf16) {
  EXPECT_ERROR(INVALID_IMAGE, "it is UTF-16 text",
               gl::Module::load(device, saved({"\xFF\xFE.\0v\0", 6})));
  EXPECT_ERROR(INVALID_IMAGE, "it is UTF-16 text",
               gl::Module::load(device, saved({"\xFE\xFF\0.\0v", 6})));
}

TEST_F(Modules, MissingNames) {
  EXPECT_ERROR(NOT_FOUND, "cannot find the kernel stor", module.function("stor"));
  EXPECT_ERROR(NOT_FOUND, "cannot find the variable stor", module.global("stor"));
  EXPECT_ERROR(INVALID_VALUE, "cannot find the variable store", module.global("store"));
}

TEST_F(Modules, AGlobalKeepsItsModule) {
  const gl::Span global = word(gl::Module::load(device, KERNELS_FATBIN).global("module_global"), 1);
  EXPECT_EQ(global.memory(), gl::Memory::global);
  EXPECT_EQ(run(chain(global, {1, 2}), global), mixed({1, 2}));
}

TEST_F(Modules, AKeptModuleLivesAsLongAsItsGraph) {
  gl::Graph graph{device};
  std::weak_ptr<gl::Resource> kept;
  {
    const gl::Module loaded = gl::Module::load(device, KERNELS_FATBIN);
    kept = loaded.owner();
    graph.keep(loaded);
  }
  EXPECT_FALSE(is_released(kept));
  graph = gl::Graph{device};
  EXPECT_TRUE(is_released(kept));
}

TEST_F(Modules, ABorrowedFunctionKnowsItsParameters) {
  const gl::Function borrowed = gl::Function::borrow(module.function("store").handle());
  EXPECT_EQ(borrowed.name(), "store");
  ASSERT_EQ(borrowed.parameters().size(), 2U);
  EXPECT_EQ(borrowed.parameters()[1].offset, 8U);
  EXPECT_EQ(borrowed.parameters()[1].size, 4U);
}

TEST_F(Modules, AnAttributeRaisesTheLimitOfSharedMemory) {
  const gl::Buffer out = words({0});
  const gl::Kernel roomy = gl::patched(store(out, 1), {.shared_memory = 50'000});
  const gl::Graph graph{device};
  EXPECT_ERROR(INVALID_VALUE, "Function::set_attribute can raise that", graph.add(roomy));
  roomy.function.set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 50'000);
  graph.add(roomy);
  EXPECT_EQ(run(graph, out), Words{1});
}

}  // namespace
}  // namespace unit
