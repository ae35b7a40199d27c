#include "runner/execution/supervisor.hpp"

#include <poll.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <list>
#include <stdexcept>

#include "runner/execution/drivers.hpp"

namespace cts {
namespace {

constexpr int most_failed_starts = 3;

volatile std::sig_atomic_t interruption = 0;

void wait_for_news(const std::list<Batch>& batches) {
  std::vector<pollfd> descriptors;
  int milliseconds = 50;
  for (const Batch& batch : batches) {
    descriptors.push_back({.fd = batch.descriptor(), .events = POLLIN});
    if (batch.descriptor() < 0) milliseconds = 1;  // It is about to exit.
  }
  poll(descriptors.data(), descriptors.size(), milliseconds);
}

class NoObserver : public Observer {
  void finished(const CellSpec& /*cell*/, CellReport /*report*/) override {}
  void problem(const std::string& /*text*/) override {}
};

}  // namespace

DriverInfo probe_driver(const Supervision& supervision) {
  NoObserver nobody;
  std::list<Batch> batches;
  Batch& probe = batches.emplace_back(supervision, CellList{}, nobody);
  while (probe.advance() && !probe.driver()) {
    if (interrupted()) throw std::runtime_error{"interrupted while the driver started"};
    wait_for_news(batches);
  }
  if (probe.driver()) return *probe.driver();
  if (probe.found_no_gpu()) throw NoGpu{probe.start_failure()};
  throw std::runtime_error{probe.start_failure()};
}

std::vector<Round> deal(const CellList& cells, std::size_t jobs, std::size_t own_jobs,
                        const std::function<bool(const CellSpec&)>& is_known_to_hang) {
  Round shared{std::vector<CellList>(jobs), jobs};
  Round own_process{.jobs = own_jobs};
  Round own_device;
  std::size_t dealt = 0;
  for (const CellSpec* cell : cells) {
    if (cell->own_device || cell->opt_in) {
      own_device.lists.push_back({cell});
    } else if (cell->own_process) {
      own_process.lists.push_back({cell});
    } else if (is_known_to_hang(*cell)) {
      shared.lists.push_back({cell});
      shared.jobs = std::max(jobs, own_jobs);
    } else {
      shared.lists[dealt++ % jobs].push_back(cell);
    }
  }
  std::erase_if(shared.lists, [](const CellList& list) { return list.empty(); });
  return {shared, own_process, own_device};
}

bool supervise(const Supervision& supervision, const Round& round, Observer& observer) {
  std::deque<CellList> waiting{round.lists.begin(), round.lists.end()};
  std::list<Batch> running;
  int failed_starts = 0;
  while (!(waiting.empty() && running.empty()) && !interrupted() && !observer.wants_to_stop()) {
    for (; !waiting.empty() && running.size() < round.jobs; waiting.pop_front()) {
      running.emplace_back(supervision, std::move(waiting.front()), observer);
    }
    wait_for_news(running);
    for (auto batch = running.begin(); batch != running.end();) {
      if (batch->advance()) {
        ++batch;
        continue;
      }
      failed_starts = batch->driver() ? 0 : failed_starts + 1;
      if (failed_starts == most_failed_starts) {
        observer.problem("the run ended early, because the driver no longer starts: " +
                         batch->start_failure());
        return false;
      }
      if (CellList rest = batch->remaining(); !rest.empty()) waiting.push_front(std::move(rest));
      batch = running.erase(batch);
    }
  }
  return waiting.empty() && running.empty();
}

void catch_interruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const auto earlier = std::signal(signal, [](int /*signal*/) { interruption = 1; });
    if (signal == SIGHUP && earlier == SIG_IGN) std::signal(signal, SIG_IGN);  // nohup
  }
  // A reader of our output that goes away must not cost the reports. Unlike SIG_IGN, a handler is
  // not inherited by workers.
  std::signal(SIGPIPE, [](int /*signal*/) {});
  std::signal(SIGCHLD, SIG_DFL);  // If it came ignored, exit statuses would be lost.
}

bool interrupted() { return interruption != 0; }

}  // namespace cts
