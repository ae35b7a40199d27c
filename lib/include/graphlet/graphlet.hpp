// The whole library. Programs built by nvcc may add <graphlet/runtime.hpp>.
#pragma once

#include <graphlet/capture.hpp>
#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <graphlet/executable.hpp>
#include <graphlet/graph.hpp>
#include <graphlet/replay.hpp>
