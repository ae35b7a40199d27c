// Nodes whose effect is an order: something else writes the right bytes only if they keep it.
#pragma once

#include "harness/workload.hpp"

namespace cts {

[[nodiscard]] std::unique_ptr<Workload> make_empty(Setup setup);
[[nodiscard]] std::unique_ptr<Workload> make_event_record(Setup setup);
[[nodiscard]] std::unique_ptr<Workload> make_event_wait(Setup setup);
[[nodiscard]] std::unique_ptr<Workload> make_semaphore_signal(Setup setup);
[[nodiscard]] std::unique_ptr<Workload> make_semaphore_wait(Setup setup);

}  // namespace cts
