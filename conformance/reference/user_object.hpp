// User objects: references that graphs, executables and launches hold for the client.
#pragma once

#include "reference/object.hpp"

namespace reference {

/// Each holder shares ownership of it. The last to let go queues the client's destructor.
struct UserObject : Named<UserObject, CUuserObject> {
  static constexpr Kind kind{"user object", CUDA_ERROR_INVALID_VALUE};

  ~UserObject() override;

  CUhostFn destructor = nullptr;
  void* data = nullptr;
  std::uint64_t clients_references = 0;
};

using UserObjectPtr = std::shared_ptr<UserObject>;

/// Waits for the destructors that are due.
void finish_destructors();

}  // namespace reference
