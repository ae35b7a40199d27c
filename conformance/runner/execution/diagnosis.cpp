#include "runner/execution/diagnosis.hpp"

#include <algorithm>
#include <graphlet/error.hpp>
#include <initializer_list>

#include "runner/base/text.hpp"
#include "runner/results/causes.hpp"
#include "subjects/control.hpp"
#include "subjects/subjects.hpp"

namespace cts {
namespace {

bool says(std::string_view message, std::initializer_list<const char*> phrases) {
  return std::ranges::any_of(phrases, [&](const char* phrase) {
    return glob_matches(std::string{"*"} + phrase + "*", message);
  });
}

std::string call_cause(const FailedCall& call) {
  if (!call.code) return call.name + " is absent";
  // These two make the to-do list, even of a layer that cannot name its errors.
  const std::string code = call.code == CUDA_ERROR_NOT_SUPPORTED ? "CUDA_ERROR_NOT_SUPPORTED"
                           : call.code == CUDA_ERROR_NOT_INITIALIZED
                               ? "CUDA_ERROR_NOT_INITIALIZED"
                               : graphlet::result_name(*call.code);
  return call.name + " gives " + code;
}

/// The failed call whose error the message reports. Cells provoke errors on purpose, so one that
/// the message names is best, then the latest that was no clean-up.
const FailedCall* reported_call(std::string_view message, const CallLog& calls) {
  const FailedCall* best = nullptr;
  int best_rank = 0;
  for (const FailedCall& call : calls.failed) {
    const bool named = has_word(message, call.name) || has_word(message, call.name.substr(2));
    if (call.code ? !has_word(message, graphlet::result_name(*call.code)) : !named) continue;
    const int rank = named ? 2 : call.unwinding ? 0 : 1;
    if (rank < best_rank) continue;
    best = &call;
    best_rank = rank;
  }
  return best;
}

/// The failed call behind a message that gives no code.
const FailedCall* unreported_call(std::string_view message, const CallLog& calls) {
  const auto last = std::find_if(calls.failed.rbegin(), calls.failed.rend(), [](const auto& call) {
    return !call.unwinding && call.name != "cuFuncGetName";  // That one only serves a message.
  });
  if (last == calls.failed.rend()) return nullptr;
  const bool just_now = calls.ends_in_failure && last == calls.failed.rbegin();
  const bool lacking = !lacking_call(call_cause(*last)).empty();
  return (lacking && (just_now || says(message, {"refus", "cannot", "rebuilt", "throws"}))) ||
                 says(message, {"a legal change was refused"})
             ? &*last
             : nullptr;
}

std::string rule_if_checked(const CellSpec& cell, std::string_view rule) {
  const bool checked =
      std::ranges::any_of(cell.rules, [&](const Rule* each) { return each->name == rule; });
  return checked ? std::string{rule} : "";
}

/// Wrong bytes break a rule only after an update: the same work was right before it.
std::string rule_of_wrong_bytes(const CellSpec& cell, std::string_view message) {
  if (says(message, {"a refused update"})) {
    return rule_if_checked(cell, "refused_update_changes_nothing");
  }
  if (says(message, {"changed the graph"})) return rule_if_checked(cell, "update_spares_the_graph");
  const bool updated = says(message, {"after the update", "the update was accepted"});
  return updated ? rule_if_checked(cell, "update_is_true") : "";
}

/// The cell's only rule, if the cell got as far as the call that the rule is about.
std::string rule_of_wrong_value(const CellSpec& cell, const CallLog& calls) {
  if (cell.rules.size() != 1) return {};
  const bool reached = std::ranges::any_of(calls.succeeded, [&](std::size_t call) {
    return has_word(call_name(call), cell.rules[0]->source);
  });
  return reached ? std::string{cell.rules[0]->name} : "";
}

Diagnosis diagnose_by_calls(const CellSpec& cell, std::string_view message, const CallLog& calls) {
  if (says(message, {"succeeded, and must be refused", "accepted what its documentation forbids",
                     "made in place, and must not be", "it was accepted",
                     "gave CUDA_SUCCESS, and must give"})) {
    if (cell.rules.empty()) return {"accepted, and must be refused"};
    const std::string rule{cell.rules[0]->name};  // A matrix lists the forbidding rule first.
    return {"accepted, against the rule " + rule, rule};
  }
  if (says(message, {"byte * of the * is *, not "})) {
    return {"wrong bytes", rule_of_wrong_bytes(cell, message)};
  }
  if (const FailedCall* call = reported_call(message, calls)) return {call_cause(*call)};
  // The runtime's calls do not pass through the table.
  if (constexpr std::string_view refuses = "the runtime refuses: ";
      says(message, {"the runtime refuses: "})) {
    const std::string_view rest = message.substr(message.find(refuses) + refuses.size());
    return {"the CUDA runtime gives " + std::string{rest.substr(0, rest.find(' '))}};
  }
  // A cell that binds a call by itself learns without calling it that the driver has none.
  if (constexpr std::string_view lacks = "the driver lacks ";
      says(message, {"the driver lacks *, which"})) {
    const std::string_view rest = message.substr(message.find(lacks) + lacks.size());
    return {call_cause({std::string{rest.substr(0, rest.find(','))}})};
  }
  if (const FailedCall* call = unreported_call(message, calls)) return {call_cause(*call)};
  if (says(message, {"reads back as"})) {
    const bool edited = says(message, {"changed the graph"});
    return {"wrong parameters read back",
            rule_if_checked(cell, edited ? "update_spares_the_graph" : "parameters_read_back")};
  }
  return {"a wrong value", rule_of_wrong_value(cell, calls)};
}

}  // namespace

Diagnosis diagnose(const CellSpec& cell, std::string_view message, const CallLog& calls) {
  Diagnosis diagnosis = diagnose_by_calls(cell, message, calls);
  const std::string subject = subject_of(cell.name);
  if (subject.empty() || message.starts_with(charged_to_driver)) return diagnosis;
  // A Python library's calls are not traced. Its errors read "subject: what (details)".
  const std::size_t start = message.find(subject + ": ");
  if (start == std::string_view::npos)
    return {subject + ": " + diagnosis.cause, diagnosis.broken_rule};
  const std::string_view line = first_line(message.substr(start));
  return {std::string{line.substr(0, line.find(" ("))}};
}

}  // namespace cts
