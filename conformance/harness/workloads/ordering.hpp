// Nodes whose effect is an order: something else writes the right bytes only if they keep it.
#pragma once

#include "harness/workload.hpp"

namespace cts {

[[nodiscard]] std::unique_ptr<Workload> make_empty(const Setup& setup);
[[nodiscard]] std::unique_ptr<Workload> make_event_record(const Setup& setup);
[[nodiscard]] std::unique_ptr<Workload> make_event_wait(const Setup& setup);
[[nodiscard]] std::unique_ptr<Workload> make_semaphore_signal(const Setup& setup);
[[nodiscard]] std::unique_ptr<Workload> make_semaphore_wait(const Setup& setup);

}  // namespace cts
