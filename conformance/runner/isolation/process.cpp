#include "runner/isolation/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>
#include <thread>

#include "runner/base/locations.hpp"
#include "runner/isolation/channel.hpp"

namespace cts {
namespace {

template <class Number>
Number or_throw(Number result) {
  if (result >= 0) return result;
  throw std::system_error{errno, std::generic_category(), "cannot start a worker"};
}

/// Takes a new descriptor, moved above the numbers that the child's will be copied onto.
void adopt_high(Descriptor& owner, int descriptor) {
  Descriptor low;
  low.reset(or_throw(descriptor));
  owner.reset(or_throw(fcntl(descriptor, F_DUPFD_CLOEXEC, call_trace_descriptor + 1)));
}

/// Ours without GoogleTest's variables, which would filter, shard or shuffle a worker's cells.
std::vector<char*> worker_environment() {
  std::vector<char*> variables;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view variable = *each;
    if (!variable.starts_with("GTEST_") && !variable.starts_with("TESTBRIDGE_")) {
      variables.push_back(*each);
    }
  }
  variables.push_back(nullptr);
  return variables;
}

}  // namespace

void Descriptor::reset(int descriptor) {
  if (descriptor_ >= 0) close(descriptor_);
  descriptor_ = descriptor;
}

void Process::connect(Descriptor& child_end) {
  adopt_high(trace_, memfd_create("trace", MFD_CLOEXEC));
  std::array<int, 2> ends{};
  or_throw(pipe2(ends.data(), O_CLOEXEC));
  adopt_high(output_, ends[0]);
  adopt_high(child_end, ends[1]);
  or_throw(fcntl(output_.get(), F_SETFL, O_NONBLOCK));
}

Process::Process(const std::function<void()>& work) {
  Descriptor child_end;
  connect(child_end);
  std::fflush(nullptr);
  pid_ = or_throw(fork());
  setpgid(pid_, 0);  // Both sides do this, so that it is done before either goes on.
  if (pid_ != 0) return;
  for (const int target : {STDOUT_FILENO, STDERR_FILENO, record_descriptor}) {
    dup2(child_end.get(), target);
  }
  dup2(trace_.get(), call_trace_descriptor);
  work();
  _exit(2);
}

Process::Process(const std::vector<std::string>& arguments, std::string_view input) {
  Descriptor input_file;
  adopt_high(input_file, memfd_create("cells", MFD_CLOEXEC));
  for (std::size_t done = 0; done < input.size();) {
    done += or_throw(pwrite(input_file.get(), &input[done], input.size() - done, done));
  }
  Descriptor child_end;
  connect(child_end);

  std::vector<std::string> words{locations().program};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input_file.get(), STDIN_FILENO);
  for (const int target : {STDOUT_FILENO, STDERR_FILENO, record_descriptor}) {
    posix_spawn_file_actions_adddup2(&actions, child_end.get(), target);
  }
  posix_spawn_file_actions_adddup2(&actions, trace_.get(), call_trace_descriptor);
  // Ctrl-C then reaches only the supervisor, and killing the group takes a driver's helpers too.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error =
      posix_spawn(&pid_, argv[0], &actions, &attributes, argv.data(), worker_environment().data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error{error, std::generic_category(), "cannot start a worker"};
}

Process::~Process() {
  // The child is reaped only now, so that the group's number cannot have passed to a stranger.
  kill(-pid_, SIGKILL);
  // A process stuck inside a kernel driver may never die, and must not take the run with it.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{10};
  while (waitpid(pid_, nullptr, WNOHANG) == 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
}

std::string Process::read() {
  if (output_.get() < 0) return {};
  std::array<char, 65536> chunk;
  const ssize_t size = ::read(output_.get(), chunk.data(), chunk.size());
  if (size == 0) output_.reset();
  return size > 0 ? std::string{chunk.data(), static_cast<std::size_t>(size)} : "";
}

std::optional<int> Process::status() {
  siginfo_t info{};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0) return {};
  return info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
}

std::string describe_status(int status) {
  if (WIFEXITED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  const char* signal = sigabbrev_np(WTERMSIG(status));
  return signal != nullptr ? fmt::format("died of SIG{}", signal)
                           : fmt::format("died of signal {}", WTERMSIG(status));
}

}  // namespace cts
