#include "runner/isolation/job.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <stdexcept>

#include "runner/isolation/channel.hpp"
#include "runner/isolation/process.hpp"
#include "runner/trace/call_trace.hpp"

namespace cts {
namespace {

// Replies are binary and may be large, so they come as frames: this mark, a kind, a size and the
// bytes. What the driver prints lies between them.
constexpr std::string_view frame_mark = "\x1ejob";
constexpr std::size_t frame_head = frame_mark.size() + 1 + sizeof(std::size_t);
enum FrameKind : char { reply_frame = 'R', error_frame = 'E', last_frame = 'F' };

void send_frame(FrameKind kind, std::string_view message) {
  const std::size_t size = message.size();
  std::string frame{frame_mark};
  frame += static_cast<char>(kind);
  frame.append(reinterpret_cast<const char*>(&size), sizeof size).append(message);
  static auto& mutex = *new std::mutex;
  const std::scoped_lock lock{mutex};
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t written = write(record_descriptor, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) _exit(2);  // No one is listening.
    if (written > 0) rest.remove_prefix(written);
  }
}

/// Takes the whole frames off the front of `pending`, and returns whether there were any.
bool take_frames(std::string& pending, JobEnd& end,
                 const std::function<void(std::string_view)>& on_reply) {
  constexpr std::size_t longest_output = 2000;
  std::string_view rest = pending;
  bool any = false;
  while (!rest.empty()) {
    if (!rest.starts_with(frame_mark) && !frame_mark.starts_with(rest)) {
      const std::string_view output = rest.substr(0, rest.find(frame_mark[0], 1));
      end.output += output;
      if (end.output.size() > longest_output)
        end.output.erase(0, end.output.size() - longest_output);
      rest.remove_prefix(output.size());
      continue;
    }
    if (rest.size() < frame_head) break;
    std::size_t size = 0;
    std::memcpy(&size, &rest[frame_mark.size() + 1], sizeof size);
    if (rest.size() - frame_head < size) break;
    const char kind = rest[frame_mark.size()];
    const std::string_view message = rest.substr(frame_head, size);
    if (kind == error_frame) throw std::runtime_error{std::string{message}};
    if (kind == reply_frame) on_reply(message);
    end.finished |= kind == last_frame;
    rest.remove_prefix(frame_head + size);
    any = true;
  }
  pending.erase(0, pending.size() - rest.size());
  return any;
}

[[noreturn]] void serve(const std::function<void()>& work) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  try {
    work();
  } catch (const std::exception& error) {
    send_frame(error_frame, error.what());
  }
  finish_job();
}

}  // namespace

std::string JobEnd::how() const { return hung ? "hung" : describe_status(status); }

JobEnd run_job(const std::function<void()>& work, double timeout,
               const std::function<void(std::string_view)>& on_reply) {
  using Clock = std::chrono::steady_clock;
  std::signal(SIGCHLD, SIG_DFL);  // If it came ignored, the status would be lost.
  Process process{[&] { serve(work); }};
  JobEnd end;
  std::string pending;
  for (Clock::time_point heard = Clock::now(); !end.finished && !end.hung;) {
    // The status comes first, so that all that the process wrote is read after it.
    const std::optional<int> status = process.status();
    const std::string bytes = process.read();
    pending += bytes;
    if (take_frames(pending, end, on_reply)) heard = Clock::now();
    if (bytes.empty() && status) {
      end.status = *status;
      break;
    }
    end.hung = std::chrono::duration<double>{Clock::now() - heard}.count() > timeout;
    pollfd output{process.output_descriptor(), POLLIN, 0};
    if (bytes.empty()) poll(&output, 1, output.fd < 0 ? 1 : 20);
  }
  end.last_call = last_driver_call(process.trace_descriptor());
  return end;
}

void reply(std::string_view message) { send_frame(reply_frame, message); }

void finish_job() {
  std::fflush(stdout);
  send_frame(last_frame, "");
  _exit(0);  // Destructors might meet a broken driver.
}

}  // namespace cts
