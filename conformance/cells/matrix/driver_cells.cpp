#include "cells/matrix/driver_cells.hpp"

namespace cts {

Matrix also_on_driver(const Matrix& cells) {
  return cells.also_across(axis::via).also_across(axis::via_python);
}

Matrix also_on_driver_by_path(const Matrix& cells) {
  return also_on_driver(cells)
      .omit(on_driver() && axis::path.is("adopted"), "to the driver this is the explicit path")
      .omit(on_driver() && axis::path.is("runtime"), "the driver sees a capture like any other")
      .pairwise(on_driver() && axis::path.is("capture_global", "capture_relaxed", "per_thread",
                                             "child_moved", "while", "switch"))
      .pairwise(via_python() && axis::path.is("existing", "clone"));
}

Predicate captured_generically() { return via_generic() && axis::path.where(&Path::captures); }

}  // namespace cts
