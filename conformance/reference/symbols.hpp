// What symbols.cpp needs from the library that it is linked into.
#pragma once

namespace reference {

/// The function that an exported symbol forwards to, or null if the driver is too old to have it.
/// Each symbol asks once. It does not ask cuGetProcAddress, which a preloaded layer may replace.
[[gnu::visibility("hidden")]] void* behind_symbol(const char* name, int version, bool per_thread);

}  // namespace reference
