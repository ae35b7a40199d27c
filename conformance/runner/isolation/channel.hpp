// How a worker reports to the supervisor. Its records share one pipe with whatever the driver and
// the cells print, so that the order tells which cell printed what.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace cts {

/// A worker's descriptors beyond the usual three. Its cells' names come on standard input.
inline constexpr int record_descriptor = 3;
inline constexpr int call_trace_descriptor = 4;

struct Record {
  enum class Kind : char {
    ready = 'R',         ///< The fields of DriverInfo, in order.
    no_gpu = 'G',        ///< The reason.
    cannot_start = 'S',  ///< The reason.
    message = 'M',       ///< A failure or the reason for a skip, sent at once lest a crash follow.
    cause = 'D',         ///< Before a failed cell's result: its cause, and the rule that broke.
    calls = 'L',   ///< Before a result: the numbers of the calls that succeeded, joined by spaces.
    result = 'C',  ///< The outcome, the seconds, "last" or "", then each note's key and value.
  };
  Kind kind{};
  std::vector<std::string> fields;
};

void send(const Record& record);

/// Splits a worker's stream, in whatever pieces it arrives, into records and other output.
class RecordReader {
 public:
  void feed(std::string_view bytes, const std::function<void(const Record&)>& on_record,
            const std::function<void(std::string_view)>& on_output);

 private:
  std::string pending_;
};

}  // namespace cts
