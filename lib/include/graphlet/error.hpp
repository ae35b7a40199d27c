// What the library throws. Any call that is not noexcept throws Error if the driver fails, or if an
// object that it is given is empty or moved from. Its own comment names the other reasons.
#pragma once

#include <cuda.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace graphlet {

/// A refused or failed operation. The message reads "what (CUDA_ERROR_NAME). advice".
class Error : public std::runtime_error {
 public:
  Error(CUresult code, std::string_view what, std::string_view advice = {});

  /// The driver's result, or the closest one where the library refused first.
  [[nodiscard]] CUresult code() const noexcept { return code_; }

 protected:
  struct Verbatim {};
  Error(CUresult code, const std::string& message, Verbatim /*unused*/)
      : std::runtime_error{message}, code_{code} {}

 private:
  CUresult code_;
};

/// Thrown by calling an entry point that the loaded driver does not have.
class MissingEntryPoint : public Error {
 public:
  MissingEntryPoint(const char* name, int since);

  [[nodiscard]] const char* name() const noexcept { return name_; }
  /// The CUDA version that brought the signature we call, as 12030 for 12.3.
  [[nodiscard]] int since() const noexcept { return since_; }

 private:
  const char* name_;
  int since_;
};

/// The name of a result, such as "CUDA_ERROR_INVALID_VALUE". Never loads a driver.
[[nodiscard]] std::string result_name(CUresult result);

namespace detail {
[[noreturn, gnu::cold, gnu::noinline]] void throw_cannot(CUresult result, std::string_view action);
[[noreturn, gnu::cold, gnu::noinline]] void throw_empty(const char* type);
}  // namespace detail

/// Throws Error, as "cannot <action>", unless `result` is success.
inline void check(CUresult result, std::string_view action) {
  if (result != CUDA_SUCCESS) detail::throw_cannot(result, action);
}

}  // namespace graphlet
