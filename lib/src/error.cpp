#include <graphlet/error.hpp>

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
            "the driver lacks " + std::string{name} + ", which came with CUDA " +
                std::to_string(since / 1000) + "." + std::to_string(since % 1000 / 10),
            Verbatim{}},
      name_{name},
      since_{since} {}

}  // namespace graphlet
