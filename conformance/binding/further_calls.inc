// The entry points that the suite calls and the library does not, in the form of entry_points.inc.
// Every supported cuda.h must bind each name to the signature of that version.

GRAPHLET_ENTRY_POINT(LibraryGetModule, 12000)
GRAPHLET_ENTRY_POINT(ModuleGetFunction, 2000)
GRAPHLET_ENTRY_POINT(ModuleGetGlobal, 3020)
GRAPHLET_ENTRY_POINT(ModuleLoadData, 2000)
GRAPHLET_ENTRY_POINT(ModuleLoadDataEx, 2010)
GRAPHLET_ENTRY_POINT(ModuleLoadFatBinary, 2000)
GRAPHLET_ENTRY_POINT(ModuleUnload, 2000)

GRAPHLET_ENTRY_POINT(MemHostGetDevicePointer, 3020)
GRAPHLET_ENTRY_POINT(MemcpyDtoD, 3020)
GRAPHLET_ENTRY_POINT(MemcpyDtoH, 3020)
GRAPHLET_ENTRY_POINT(MemcpyHtoD, 3020)
GRAPHLET_ENTRY_POINT(MemsetD8, 3020)
