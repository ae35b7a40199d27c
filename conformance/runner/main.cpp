#include <fmt/core.h>
#include <gtest/gtest.h>

#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>

#include "harness/cell_run.hpp"

namespace {
namespace gl = graphlet;

CUcontext primary_context;

void attempt(const std::function<void()>& action) {
  try {
    action();
  } catch (const gl::MissingEntryPoint& missing) {
    if (gl::driver().version < missing.since()) GTEST_SKIP() << missing.what();
    ADD_FAILURE() << missing.what();
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
}

class CellTest : public testing::Test {
 public:
  explicit CellTest(const cts::CellSpec& cell) : cell_{&cell} {}

  void TestBody() override {
    cts::CellRun run{*cell_};
    attempt([&] {
      gl::check(gl::driver().CtxSetCurrent(primary_context), "make the context current");
      if (cell_->opt_in) GTEST_SKIP() << "opt-in";
      for (const cts::Capability need : cell_->needs) {
        if (!has(need)) GTEST_SKIP() << "needs " << name(need) << ": " << why_lacking(need);
      }
      cell_->body();
    });
    while (const auto action = run.pop_action()) attempt(action);
  }

 private:
  const cts::CellSpec* cell_;
};

}  // namespace

int main(int argc, char** argv) try {
  testing::InitGoogleTest(&argc, argv);
  const std::vector<std::string> args{argv + 1, argv + argc};
  if (args.size() == 1 && args[0] == "list") {
    for (const auto& cell : cts::all_cells()) fmt::print("{}\n", cell.name);
    return 0;
  }
  gl::use_driver(gl::load_driver(args.size() == 2 ? args[1] : "libcuda.so.1"));
  gl::check(gl::driver().Init(0), "start the driver");
  gl::check(gl::driver().DevicePrimaryCtxRetain(&primary_context, 0), "open device 0");
  for (const auto& cell : cts::all_cells()) {
    const auto dot = cell.name.find('.');
    testing::RegisterTest(cell.name.substr(0, dot).c_str(), cell.name.substr(dot + 1).c_str(),
                          nullptr, nullptr, cell.file, cell.line,
                          [&cell] { return new CellTest{cell}; });
  }
  return RUN_ALL_TESTS();
} catch (const std::exception& error) {
  fmt::print(stderr, "graphlet-cts: {}\n", error.what());
  return 2;
}
