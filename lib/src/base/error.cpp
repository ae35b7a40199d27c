#include <algorithm>
#include <array>
#include <graphlet/error.hpp>

#include "base/refusal.hpp"

namespace graphlet {
namespace {

std::string compose(std::string_view what, const std::string& result, std::string_view advice) {
  std::string text = std::string{what} + " (" + result + ")";
  if (!advice.empty()) text += ". " + std::string{advice};
  return text;
}

}  // namespace

Error::Error(CUresult code, std::string_view what, std::string_view advice)
    : Error{code, compose(what, result_name(code), advice), Verbatim{}} {}

// Naming the result would call cuGetErrorName, which may be the very entry point that is missing.
MissingEntryPoint::MissingEntryPoint(const char* name, int since)
    : Error{CUDA_ERROR_NOT_FOUND,
            detail::cat("the driver lacks ", name, ", which came with CUDA ",
                        detail::version_text(since)),
            Verbatim{}},
      name_{name},
      since_{since} {}

bool detail::is_verdict(CUresult result) {
  constexpr std::array verdicts{CUDA_ERROR_INVALID_VALUE,
                                CUDA_ERROR_NOT_SUPPORTED,
                                CUDA_ERROR_ILLEGAL_STATE,
                                CUDA_ERROR_INVALID_CLUSTER_SIZE,
                                CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                                CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                                CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE};
  return std::ranges::find(verdicts, result) != verdicts.end();
}

void detail::throw_empty(const char* type) {
  throw Error{CUDA_ERROR_INVALID_HANDLE,
              cat("cannot use this ", type, ": it is empty or was moved from")};
}

void detail::throw_cannot(CUresult result, std::string_view action) {
  throw Error{result, cat("cannot ", action)};
}

}  // namespace graphlet
