#include <graphlet/error.hpp>

#include "base/text.hpp"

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

void detail::throw_cannot(CUresult result, std::string_view action) {
  throw Error{result, cat("cannot ", action)};
}

}  // namespace graphlet
