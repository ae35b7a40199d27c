#include "runner/trace/host_memory.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace cts::trace {
namespace {

/// The kernel cannot read a GPU driver's mappings for us, but we know how long they last.
std::optional<std::string> present_bytes(const HostMemory::Range& range) {
  if (range.object == address_space) return peek(range.address, range.size);
  return std::string{reinterpret_cast<const char*>(range.address), range.size};
}

Step step_in(const HostMemory::Range& range, Step::Verb verb, std::size_t from, std::size_t size) {
  const std::uint64_t base = range.object == address_space ? range.address : 0;
  return {.verb = verb, .object = range.object, .offset = base + from, .size = size};
}

/// A write for each run of changed words. One word that stays the same does not end a run.
void add_changes(const HostMemory::Range& range, const std::string& now, std::vector<Step>& steps) {
  constexpr std::size_t word = 4;
  const auto changed = [&](std::size_t at) {
    return at < now.size() &&
           (range.known.empty() ||
            std::memcmp(&now[at], &range.known[at], std::min(word, now.size() - at)) != 0);
  };
  for (std::size_t from = 0; from < now.size(); from += word) {
    if (!changed(from)) continue;
    std::size_t to = from;
    while (changed(to) || changed(to + word)) to += word;
    const std::string bytes = now.substr(from, to - from);
    steps.emplace_back(step_in(range, Step::Verb::write, from, bytes.size())).bytes = bytes;
    from = to;
  }
}

}  // namespace

std::optional<std::string> peek(std::uint64_t address, std::size_t size) {
  std::string bytes(size, '\0');
  const iovec to{bytes.data(), size};
  const iovec from{reinterpret_cast<void*>(address), size};
  if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) != static_cast<ssize_t>(size)) return {};
  return bytes;
}

std::optional<std::uint64_t> peek_number(std::uint64_t address, std::size_t size) {
  std::uint64_t number = 0;
  const std::optional<std::string> bytes = peek(address, std::min(size, sizeof number));
  if (!bytes) return {};
  std::memcpy(&number, bytes->data(), bytes->size());
  return number;
}

void HostMemory::watch(const Range& range) {
  if (range.size == 0) return;
  const auto [place, added] = ranges_.try_emplace({range.address, range.size}, range);
  if (added) return;
  // The driver's new allocation may lie where a buffer of the host's was.
  if (range.object != address_space) place->second = range;
  place->second.passing &= range.passing;
  place->second.overwritten &= range.overwritten;
}

void HostMemory::forget_mapped(std::uint64_t address) {
  std::erase_if(ranges_, [&](const auto& entry) {
    return entry.second.object != address_space && (address == 0 || entry.first.first == address);
  });
}

void HostMemory::expect_change(std::uint64_t address, std::size_t size) {
  changing_.emplace_back(address, size);
}

bool HostMemory::is_watched(std::uint64_t address) const {
  return std::ranges::any_of(ranges_, [&](const auto& entry) {
    return address - entry.second.address < entry.second.size;
  });
}

std::vector<Step> HostMemory::writes(bool device_is_busy) {
  std::vector<Step> steps;
  for (auto& [key, range] : ranges_) {
    std::optional<std::string> now = range.overwritten ? std::nullopt : present_bytes(range);
    if (!now || *now == range.known) continue;
    for (const auto& [address, size] : changing_) {
      const std::uint64_t from = std::max(address, range.address);
      const std::uint64_t to = std::min(address + size, range.address + range.size);
      if (from >= to || range.known.empty()) continue;
      std::memcpy(&range.known[from - range.address], &(*now)[from - range.address], to - from);
    }
    const std::size_t first = steps.size();
    add_changes(range, *now, steps);
    for (Step& write : std::span{steps}.subspan(first)) {
      const std::uint64_t address =
          write.offset + (range.object == address_space ? 0 : range.address);
      const auto gate = gates_.lower_bound(address - sizeof(std::uint32_t));
      const bool opens_a_gate = gate != gates_.end() && *gate < address + write.size;
      write.doubtful = device_is_busy && !range.known.empty() && !opens_a_gate;
    }
    range.known = std::move(*now);
  }
  return steps;
}

void HostMemory::absorb() {
  for (auto& [key, range] : ranges_) {
    if (!range.known.empty()) range.known = present_bytes(range).value_or("");
  }
}

std::vector<Step> HostMemory::checks() {
  std::vector<Step> steps;
  for (auto& [key, range] : ranges_) {
    if (range.passing && !range.overwritten) continue;
    steps.push_back(step_in(range, Step::Verb::check, 0, range.size));
  }
  std::erase_if(ranges_, [](const auto& entry) { return entry.second.passing; });
  changing_.clear();
  return steps;
}

}  // namespace cts::trace
