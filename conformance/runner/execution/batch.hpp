// One worker and its list of cells, as the supervisor follows it. The worker runs them in order and
// reports each, so whatever happens to it is charged to the first that it has not reported.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "runner/execution/selection.hpp"
#include "runner/isolation/channel.hpp"
#include "runner/isolation/process.hpp"
#include "runner/results/results.hpp"

namespace cts {

/// How workers are started and how long they are given.
struct Supervision {
  std::vector<std::string> worker_arguments;  ///< What follows the program's name.
  double timeout = 60;                        ///< Seconds for one cell.
};

/// What became of one cell.
struct CellReport {
  CellResult result;               ///< Before expectations.
  std::vector<std::size_t> calls;  ///< Those that succeeded before any failure, for call_name().
  bool cost_a_worker = false;      ///< The process did not survive it.
};

/// What the supervisor tells its caller as a run goes.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void finished(const CellSpec& cell, CellReport report) = 0;
  /// Something red that cannot be charged to one cell.
  virtual void problem(const std::string& text) = 0;
  /// The end of what a worker printed during one cell, or outside any if `cell` is empty.
  virtual void printed(const std::string& /*cell*/, const std::string& /*text*/) {}
  /// The seconds that a cell may take, where others may take `usual`.
  [[nodiscard]] virtual double seconds_for(const CellSpec& /*cell*/, double usual) { return usual; }
  /// Asked often; true ends the run at once.
  [[nodiscard]] virtual bool wants_to_stop() { return false; }
};

class Batch {
 public:
  Batch(const Supervision& supervision, CellList cells, Observer& observer);

  /// Handles what the worker has done since the last call. False once it has ended or timed out.
  bool advance();

  [[nodiscard]] int descriptor() const { return process_.output_descriptor(); }

  /// The cells that another worker must take over.
  [[nodiscard]] CellList remaining() const;

  /// Set once the driver has started. If it never did, start_failure() says why.
  [[nodiscard]] const std::optional<DriverInfo>& driver() const { return driver_; }
  [[nodiscard]] const std::string& start_failure() const { return start_failure_; }
  [[nodiscard]] bool found_no_gpu() const { return no_gpu_; }

 private:
  using Clock = std::chrono::steady_clock;

  bool read_some();
  void handle(const Record& record);
  void handle_result(const std::vector<std::string>& fields);
  void end(Outcome outcome, const std::string& how, bool clean_exit);
  void deliver(bool cost_a_worker);
  void add_message(const std::string& text);
  std::string take_output();
  [[nodiscard]] double seconds_silent() const;

  double timeout_;
  CellList cells_;
  Observer* observer_;
  Process process_;
  RecordReader reader_;
  Clock::time_point last_report_ = Clock::now();

  std::optional<DriverInfo> driver_;
  std::string start_failure_;
  bool no_gpu_ = false;

  std::size_t next_ = 0;
  CellResult current_;
  std::vector<std::size_t> calls_;
  std::string output_;
  std::size_t output_cut_ = 0;  ///< How many bytes before `output_` were dropped.
  bool held_ = false;     ///< A lone cell has reported, and answers for its process's exit too.
  bool retired_ = false;  ///< The worker has said that it takes no more cells.
};

}  // namespace cts
