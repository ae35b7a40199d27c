// The exported symbols, which a program that is linked with -lcuda binds.
#include "reference/symbols.hpp"

#include <cudaTypedefs.h>

#include <type_traits>

#include "reference/signatures.hpp"

// The assembler name is given apart, because cuda.h declares or renames most of these names. The
// definition is a template's friend, which is the one way to spell a plain function's parameters
// as a pack. Its target is kept outside it: g++ makes the static variables of an exported inline
// function unique in the process, where a layer and the driver under it must each have their own.
#define EXPORT_AS(symbol, name, version, per_thread)                                  \
  [[gnu::visibility("default")]] std::remove_pointer_t<PFN_cu##name##_v##version>     \
      call_##symbol __asm__("cu" #symbol);                                            \
  static void* target_of_##symbol() {                                                 \
    static void* const target = behind_symbol("cu" #name, version, per_thread);       \
    return target;                                                                    \
  }                                                                                   \
  template <class>                                                                    \
  struct Define_##symbol;                                                             \
  template <class... Arguments>                                                       \
  struct Define_##symbol<CUresult (*)(Arguments...)> {                                \
    friend CUresult call_##symbol(Arguments... arguments) {                           \
      void* const target = target_of_##symbol();                                      \
      return target != nullptr                                                        \
                 ? reinterpret_cast<CUresult (*)(Arguments...)>(target)(arguments...) \
                 : CUDA_ERROR_NOT_SUPPORTED;                                          \
    }                                                                                 \
  };                                                                                  \
  template struct Define_##symbol<PFN_cu##name##_v##version>;                         \
  [[gnu::used]] const auto keep_##symbol = &call_##symbol;

#define SYMBOL(name, version, suffix) EXPORT_AS(name##suffix, name, version, false)
#define STREAM_SYMBOLS(name, version, suffix, per_thread_suffix) \
  SYMBOL(name, version, suffix) EXPORT_AS(name##suffix##per_thread_suffix, name, version, true)

namespace reference::symbols {

#include "reference/symbols.inc"

}  // namespace reference::symbols
