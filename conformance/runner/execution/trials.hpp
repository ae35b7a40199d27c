// The replays of one recording: on the reference driver, which is taken as right, and on the driver
// under test.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "runner/execution/record_job.hpp"
#include "runner/execution/replay_job.hpp"
#include "runner/trace/difference.hpp"

namespace cts {

/// A program, and the difference that its last step shows.
struct Reproduction {
  trace::Program program;
  trace::Difference difference;
  std::vector<std::string> remarks;  ///< What its reader should know, in sentences.
};

struct RightRuns {
  std::vector<trace::Observations> rounds;  ///< Of all variants.
  bool sound = true;                        ///< Each ran to its end, and the device did not fault.
};

class Trials {
 public:
  /// Lazy and eager, with two kinds of fresh memory.
  static constexpr int fewest_variants = 2;

  Trials(const Recorded& recorded, const RecordOptions& options);

  /// Runs every step, whatever the calls return. Later programs may misuse the driver only as
  /// often.
  [[nodiscard]] RightRuns survey_right(const trace::Program& program);
  [[nodiscard]] Replayed survey_tested(const trace::Program& program);

  /// Sound only if each call returns what its step says.
  [[nodiscard]] RightRuns run_right(const trace::Program& program, int variants);

  /// The difference of that kind at the program's last step. The driver under test gets the program
  /// only once the reference has found it sound.
  [[nodiscard]] std::optional<trace::Difference> test(const trace::Program& program,
                                                      trace::Difference::Kind kind, int variants);

  /// Whether many right runs all give what is expected, and a real device fails once more. Either
  /// may have been luck.
  [[nodiscard]] bool confirm(const Reproduction& found);

  /// Shortens the timeouts to what runs have taken, since many candidates loop or wait for ever.
  void hurry();

  /// Whether a real device has faulted or hung. Then it gets no further run.
  [[nodiscard]] bool harmed() const { return harmed_; }

 private:
  void add_right_run(const trace::Program& program, int variant, bool strict, RightRuns& runs);
  [[nodiscard]] Replayed run_tested(const trace::Program& program, bool strict);

  const RecordOptions* options_;
  bool simulated_;
  bool harmed_;
  std::size_t misuses_ = 0;
  double right_timeout_ = options_->timeout;
  double tested_timeout_ = options_->timeout;
  double longest_right_run_ = 0;
  double longest_tested_run_ = 0;
};

/// The difference of that kind at the program's last step, in runs that were made already.
[[nodiscard]] std::optional<trace::Difference> shown(const trace::Program& program,
                                                     trace::Difference::Kind kind,
                                                     const RightRuns& right,
                                                     const Replayed& tested);

}  // namespace cts
