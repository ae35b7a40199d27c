#include "runner/isolation/child.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

namespace cts {

std::shared_ptr<void> map_shared(std::size_t size) {
  void* const pages =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    throw std::system_error{errno, std::generic_category(), "cannot share memory with a child"};
  }
  return {pages, [size](void* mapped) { munmap(mapped, size); }};
}

int run_in_child(const std::function<void()>& work) {
  const auto thrown = share_with_children<SharedText>();
  std::signal(SIGCHLD, SIG_DFL);  // If it came ignored, the status would be lost.
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) throw std::system_error{errno, std::generic_category(), "cannot start a child"};
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGALRM, SIG_DFL);
    expect_progress();
    try {
      work();
    } catch (const std::exception& error) {
      thrown->set(error.what());
    }
    _exit(0);  // Destructors might meet a broken driver.
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (!thrown->get().empty()) throw std::runtime_error{thrown->get()};
  return status;
}

void expect_progress() { alarm(20); }

bool hung(int status) { return WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM; }

}  // namespace cts
