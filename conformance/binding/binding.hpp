// Which of the driver's functions the entries of gl::driver() reach. That is settled underneath
// the table, so that traces and seeded faults see a call however it is bound.
#pragma once

#include <graphlet/driver.hpp>

#include "binding/signatures.hpp"

namespace cts {

/// Makes gl::driver() a table that forwards to `loaded`, through bindings().
void use_rebindable(const graphlet::Driver& loaded);

/// CUDA 12.3, which gave edges their data, and seven calls a new signature.
inline constexpr int edge_data_version = 12030;

/// Rebinds entries for a scope, during which no other thread may begin or end one.
class Rebinding {
 public:
  Rebinding() = default;
  ~Rebinding() { bindings() = before_; }
  Rebinding(const Rebinding&) = delete;
  Rebinding& operator=(const Rebinding&) = delete;

  /// On a driver before CUDA 12.3, serves the calls that then gained edge data by the signatures
  /// that it has. A call that does pass edge data still throws MissingEntryPoint.
  void use_older_signatures();

  /// Sends a call to `address`, which was found in that way.
  void bind(const Signature& signature, Way way, void* address);

 private:
  Bindings before_ = bindings();
};

}  // namespace cts
