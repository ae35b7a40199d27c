// Compiled so that every inline function has code, and never linked. Without it, one that no test
// calls would be absent from the report instead of missing.

#include <graphlet/graphlet.hpp>
