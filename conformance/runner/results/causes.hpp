// Why cells are red. A cause is a short text that is the same for all cells that failed in one way.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "runner/results/groups.hpp"
#include "runner/results/results.hpp"

namespace cts {

/// Harm that the runner finds once a cell has ended, whatever else went wrong in it.
struct Damage {
  std::string_view message;  ///< How the failure's message starts.
  std::string_view cause;    ///< What the cause says of it.
};

inline constexpr Damage lost_context{"it left the context unusable", "the context is lost"};
inline constexpr Damage changed_capture_mode{"it left the thread's capture mode changed",
                                             "the capture mode stays changed"};
inline constexpr Damage leaked_objects{"it leaked", "driver objects leak"};
inline constexpr Damage misused_driver{"it misused the driver", "the driver is misused"};
inline constexpr std::array damages{lost_context, changed_capture_mode, leaked_objects,
                                    misused_driver};

/// The call that the driver lacks, if that is the whole cause: it is absent, or gives a code with
/// which layers turn down what they do not implement. Otherwise empty.
[[nodiscard]] std::string_view lacking_call(std::string_view cause);

/// Up to three calls, likeliest first: those that the cells of a cause make and the passing cells
/// do not, and failing that, those that ran their work.
[[nodiscard]] std::vector<std::string> suspected_calls(const Results& results,
                                                       const std::string& cause);

struct Cause {
  enum class Kind {
    bug,
    inherited,  ///< It is a known defect of NVIDIA's driver.
    to_do,      ///< The driver lacks a call.
  };
  Kind kind{};
  std::string text;
  std::string defect;  ///< Where an inherited one is described.
  std::vector<const CellResult*> cells;
  std::vector<std::string> suspects;
  bool in_part = false;  ///< The lacking call works in some cells.
};

/// The red cells by cause, with the known failures for want of a call. By kind, then largest first.
[[nodiscard]] std::vector<Cause> causes_of(const Results& results);

/// The cells that can tell where a bug lies: neither skipped nor stopped at a lacking call.
[[nodiscard]] NameList tried_cells(const Results& results);

/// A few lines that give the axes of a cause's cells, among those that were tried.
[[nodiscard]] std::vector<std::string> describe_axes(const Cause& cause, const NameList& tried);

}  // namespace cts
