// <https://github.com/NVIDIA/cuda-python/issues/2834>
// Reading a pool's attribute invalidates a capture, and the driver then destroys the graph itself.
// Clean-up code that destroys it as well frees it twice.

#include <graphlet/graphlet.hpp>
#include <optional>

#include "harness/regression.hpp"
#include "support.hpp"

namespace gl = graphlet;

REGRESSION(invalidated_capture_cleanup, "https://github.com/NVIDIA/cuda-python/issues/2834",
           cts::Capability::memory_pools) {
  const gl::Device device;
  const gl::Stream stream{device};
  CUmemoryPool pool = nullptr;
  gl::check(gl::driver().DeviceGetDefaultMemPool(&pool, device.handle()), "find the pool");
  const auto read_pool_attribute = [&] {
    cuuint64_t used = 0;
    return gl::driver().MemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used);
  };

  // The scope is left by its end, or by the exception that reports the first error.
  for (const bool throws : {false, true}) {
    SCOPED_TRACE(throws ? "the scope throws" : "the scope returns");
    std::optional<gl::Buffer> buffer{std::in_place, device, 4};
    const support::FreeWatch watch{*buffer, stream};
    gl::Node node;
    const gl::CaptureScope scope = [&](gl::Capture& c) {
      node = c.add(gl::Memset{.dst = *buffer});
      const CUresult result = read_pool_attribute();
      EXPECT_EQ(result, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
      if (throws) gl::check(result, "read the pool");
    };
    EXPECT_TRUE(support::fails_with(
        throws ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
        throws ? "read the pool" : "invalidated it", [&] { (void)gl::capture(stream, scope); }));
    EXPECT_FALSE(stream.capturing());
    EXPECT_THAT([&] { (void)node.params(); },
                testing::ThrowsMessage<gl::Error>(testing::HasSubstr("a capture that failed")));

    gl::capture(stream, [&](gl::Capture& c) { c.add(gl::Memset{.dst = *buffer, .value = 7}); })
        .instantiate()
        .launch(stream);
    EXPECT_EQ(stream.read<unsigned>(*buffer)[0], 0x07070707U);
    buffer.reset();
    EXPECT_TRUE(watch.freed_properly());
  }
}
