// Layers over the driver table, which make the reference driver fail or pretend.
#pragma once

#include <functional>
#include <graphlet/driver.hpp>
#include <string>
#include <string_view>

namespace unit {

/// Replaces entries of the driver table for as long as it lives. There is one at a time.
class Layer {
 public:
  explicit Layer(void (*change)(graphlet::Driver& table));
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  ~Layer();

  /// The table that it covers.
  [[nodiscard]] static const graphlet::Driver& below();
};

/// Asks `judge` about every call, by its name without "cu", and fails those for which that returns
/// an error. A call that releases something takes effect all the same, as it must for a test to
/// expect that nothing leaks.
class FailingCalls {
 public:
  using Judge = std::function<CUresult(std::string_view call)>;
  explicit FailingCalls(Judge judge);
  /// Fails every call of this name but the first `spared`.
  FailingCalls(std::string name, CUresult result, int spared = 0);

 private:
  Judge judge_;
  Layer layer_;
};

/// One run of a scenario, in which one driver call is out of memory.
class Fault {
 public:
  /// Runs the operation under test, and returns whether it succeeded. An error must be the fault's.
  bool survived_by(const std::function<void()>& operation);
  /// The message of that error.
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  friend void for_each_fault(const std::function<void(Fault&)>& scenario);
  explicit Fault(int calls_before) : calls_before_{calls_before} {}

  int calls_before_;
  std::string struck_;
  std::string error_;
};

/// Runs the scenario once for each driver call that its operation makes, failing that call, and
/// then once with no fault. No run may leak.
void for_each_fault(const std::function<void(Fault&)>& scenario);

}  // namespace unit
