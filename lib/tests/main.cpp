// Runs the library's tests on the driver that GRAPHLET_DRIVER names, by default the reference.
#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <graphlet/device.hpp>
#include <graphlet/error.hpp>
#include <iostream>

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  testing::InitGoogleTest(&argc, argv);
  setenv("GRAPHLET_DRIVER", REFERENCE_DRIVER, 0);
  try {
    const graphlet::Device keeps_the_context;
    const int status = RUN_ALL_TESTS();
    // GoogleTest is content with a filter that matches nothing, and with skipping everything.
    const bool idle = testing::UnitTest::GetInstance()->successful_test_count() == 0;
    return idle && !testing::GTEST_FLAG(list_tests) ? EXIT_FAILURE : status;
  } catch (const graphlet::Error& error) {
    std::cerr << error.what() << '\n';
    const bool no_gpu =
        error.code() == CUDA_ERROR_FILE_NOT_FOUND || error.code() == CUDA_ERROR_NO_DEVICE;
    const char* const required = std::getenv("GRAPHLET_REQUIRE_GPU");
    const bool optional =
        required == nullptr || *required == '\0' || std::strcmp(required, "0") == 0;
    return no_gpu && optional ? skipped : EXIT_FAILURE;
  }
}
