// The two things that cases need and a user's program would not: to expect an error, and to see
// when memory is freed.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <graphlet/graphlet.hpp>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

namespace support {

/// Whether `action` throws graphlet::Error with this code, and with `words` in its message.
inline testing::AssertionResult fails_with(CUresult code, std::string_view words,
                                           const std::function<void()>& action) {
  testing::AssertionResult failure = testing::AssertionFailure();
  failure << "expected " << graphlet::result_name(code) << " and \"" << words << "\", but ";
  try {
    action();
  } catch (const graphlet::MissingEntryPoint&) {
    throw;
  } catch (const graphlet::Error& error) {
    const std::string_view message = error.what();
    if (error.code() == code && message.find(words) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return failure << "the error was: " << message;
  }
  return failure << "nothing was thrown";
}

/// Sees each cuMemFree of one buffer, for as long as it lives. There can be one at a time.
class FreeWatch {
 public:
  FreeWatch(const graphlet::Buffer& buffer, graphlet::Stream used_on)
      : address_{buffer.address()}, stream_{std::move(used_on)} {
    graphlet::Driver layer = below_;
    layer.MemFree = [](CUdeviceptr address) { return current->free(address); };
    current = this;
    graphlet::use_driver(layer);
  }
  FreeWatch(const FreeWatch&) = delete;
  FreeWatch& operator=(const FreeWatch&) = delete;
  ~FreeWatch() { graphlet::use_driver(below_); }

  [[nodiscard]] std::size_t count() const {
    const std::scoped_lock lock{mutex_};
    return frees_.size();
  }

  /// Whether it was freed once, successfully, by this thread, with no work left on the stream.
  [[nodiscard]] testing::AssertionResult freed_properly() const {
    const std::scoped_lock lock{mutex_};
    if (frees_.size() == 1) return frees_.front();
    return testing::AssertionFailure() << "it was freed " << frees_.size() << " times";
  }

 private:
  CUresult free(CUdeviceptr address) {
    if (address != address_) return below_.MemFree(address);
    const bool here = std::this_thread::get_id() == thread_;
    const bool idle = here && below_.StreamQuery(stream_.handle()) == CUDA_SUCCESS;
    const CUresult result = below_.MemFree(address);

    const std::scoped_lock lock{mutex_};
    frees_.emplace_back(idle && result == CUDA_SUCCESS)
        << "cuMemFree gave " << graphlet::result_name(result)
        << (!here  ? " on another thread"
            : idle ? ""
                   : " while the stream had work left");
    return result;
  }

  static inline FreeWatch* current = nullptr;

  CUdeviceptr address_;
  graphlet::Stream stream_;
  graphlet::Driver below_ = graphlet::driver();
  std::thread::id thread_ = std::this_thread::get_id();
  mutable std::mutex mutex_;
  std::vector<testing::AssertionResult> frees_;
};

}  // namespace support
