// The one device, and its one context.
#pragma once

#include "reference/api.hpp"

namespace reference {

inline constexpr int multiprocessors = 132;
inline constexpr int max_threads_per_block = 1024;
inline constexpr int max_threads_per_multiprocessor = 2048;
inline constexpr int max_blocks_per_multiprocessor = 32;
inline constexpr int default_shared_limit = 48 << 10;
inline constexpr int max_shared_limit = 227 << 10;
inline constexpr int greatest_priority = -5;
inline constexpr std::size_t device_memory = std::size_t{16} << 30;

/// The CUDA version to behave like, as 13000: GRAPHLET_REFERENCE_VERSION.
int driver_version();

/// The compute capability to behave like, as 90: GRAPHLET_REFERENCE_ARCH.
int architecture();

bool is_initialised();

void check_device(CUdevice device);

CUcontext the_context();

/// Refuses unless this thread has a current context that has not faulted.
void need_context();

/// Refuses unless `context` is the context. Null stands for the current one.
void check_context(CUcontext context);

}  // namespace reference
