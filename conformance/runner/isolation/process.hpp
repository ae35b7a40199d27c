// A worker as the operating system sees it.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cts {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  ~Descriptor() { reset(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  void reset(int descriptor = -1);
  [[nodiscard]] int get() const { return descriptor_; }

 private:
  int descriptor_ = -1;
};

/// This program started again, in a process group of its own that ends with this object.
class Process {
 public:
  /// The child reads `input` on standard input, and has the descriptors that channel.hpp names.
  Process(const std::vector<std::string>& arguments, std::string_view input);
  /// The child is a copy of this process, which must have one thread and no driver. It has the same
  /// descriptors, and `work` must end it.
  explicit Process(const std::function<void()>& work);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Some of what the child has written, without waiting. Empty if there is nothing now.
  [[nodiscard]] std::string read();

  /// Its wait status, if it has ended.
  [[nodiscard]] std::optional<int> status();

  /// For poll(). Negative once the child has closed its end.
  [[nodiscard]] int output_descriptor() const { return output_.get(); }
  [[nodiscard]] int trace_descriptor() const { return trace_.get(); }

 private:
  /// Makes the trace's file and the pipe, of which `child_end` gets the end that writes.
  void connect(Descriptor& child_end);

  pid_t pid_ = 0;
  Descriptor output_;
  Descriptor trace_;
};

/// "died of SIGSEGV" or "exited with status 1".
[[nodiscard]] std::string describe_status(int status);

}  // namespace cts
