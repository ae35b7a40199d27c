// Long copies and memsets pass over memory that was never written. They must miss no other.
#include <sys/resource.h>

#include "reference/tests/fixture.hpp"

namespace reference {
namespace {

using LargeMemory = Reference;

constexpr std::size_t gib = std::size_t{1} << 30;

long peak_kib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

TEST_F(LargeMemory, CopiesAndClearsWhatWasWrittenAndTakesNoMemoryForTheRest) {
  const long peak_before = peak_kib();
  CUdeviceptr src = 0;
  CUdeviceptr dst = 0;
  OK(MemAlloc(&src, 4 * gib));
  OK(MemAlloc(&dst, 4 * gib));
  const auto word_at = [this](CUdeviceptr address) {
    OK(MemcpyDtoHAsync(words, address, 4, stream));
    OK(StreamSynchronize(stream));
    return words[0];
  };
  OK(MemsetD32Async(src + (3 * gib), 7, 1, stream));
  OK(MemsetD32Async(dst + gib, 8, 1, stream));
  OK(MemcpyDtoDAsync(dst + 4, src, (4 * gib) - 4, stream));
  EXPECT_EQ(word_at(dst + (3 * gib) + 4), 7U);
  EXPECT_EQ(word_at(dst + gib), 0U);
  EXPECT_EQ(word_at(dst + 4), word_at(src));

  OK(MemsetD8Async(dst + 1, 0, (4 * gib) - 1, stream));
  EXPECT_EQ(word_at(dst + (3 * gib) + 4), 0U);
  EXPECT_EQ(word_at(dst + 4), 0U);
  EXPECT_LT(peak_kib() - peak_before, 256 << 10);

  launch(stream, "store", src + (2 * gib), 9U);
  OK(MemcpyDtoDAsync(dst + (2 * gib), src + (2 * gib), 1 << 20, stream));
  EXPECT_EQ(word_at(dst + (2 * gib)), 9U);
  OK(MemFree(src));
  OK(MemFree(dst));
}

}  // namespace
}  // namespace reference
