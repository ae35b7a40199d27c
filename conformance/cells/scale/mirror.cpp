#include "cells/scale/mirror.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <stdexcept>

#include "harness/memory.hpp"

namespace cts::scale {
namespace {

constexpr std::size_t noise_starts = 65521;

const Bytes& host_noise() {
  static const Bytes bytes = [] {
    std::mt19937 random;
    std::vector<std::uint32_t> words((Mirror::largest + noise_starts) / 4 + 1);
    std::ranges::generate(words, random);
    const auto* const first = reinterpret_cast<const std::uint8_t*>(words.data());
    return Bytes(first, first + (4 * words.size()));
  }();
  return bytes;
}

/// On the device, so that a copy from it never makes the host wait for the stream.
CUdeviceptr device_noise(CUstream stream) {
  static const CUdeviceptr address = [stream] {
    const CUdeviceptr start = lasting_memory("device", "noise", host_noise().size());
    CU_OK(MemcpyHtoDAsync(start, host_noise().data(), host_noise().size(), stream));
    CU_OK(StreamSynchronize(stream));
    return start;
  }();
  return address;
}

/// Blocks last for the process, so they come in few sizes.
std::size_t capacity_for(std::size_t bytes) { return bytes <= 65536 ? 65536 : Mirror::largest; }

}  // namespace

raw::Place lasting_memory(std::string_view kind, std::string_view label, std::size_t bytes) {
  const MemoryType& type = *std::ranges::find(memory_types(), kind, &MemoryType::name);
  const Storage storage = Region{type, std::string{label}, {bytes}}.storage();
  return {storage.host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE, storage.address};
}

Mirror::Mirror(std::string_view kind, std::string_view label, std::size_t bytes)
    : name_{std::string{kind} + " " + std::string{label}},
      place_{lasting_memory(kind, "mirrored " + std::string{label}, capacity_for(bytes))},
      model_(bytes),
      noise_offset_{std::accumulate(name_.begin(), name_.end(), std::size_t{0})} {
  if (bytes > largest) throw std::logic_error{"a mirror cannot be that large"};
}

std::size_t Mirror::advance() {
  noise_offset_ = (noise_offset_ + 4099) % noise_starts;
  std::memcpy(model_.data(), &host_noise()[noise_offset_], size());
  return noise_offset_;
}

void Mirror::refill(CUstream stream) {
  CU_OK(MemcpyAsync(place_, device_noise(stream) + advance(), size(), stream));
}

void Mirror::overwrite() { std::memcpy(place_.pointer(), &host_noise()[advance()], size()); }

Bytes Mirror::download(CUstream stream) const {
  Bytes seen(size());
  if (place_.tag == CU_MEMORYTYPE_DEVICE) {
    CU_OK(MemcpyDtoHAsync(seen.data(), place_, size(), stream));
  }
  CU_OK(StreamSynchronize(stream));
  return place_.tag == CU_MEMORYTYPE_DEVICE ? seen : peek();
}

Bytes Mirror::peek() const {
  const auto* const first = static_cast<const std::uint8_t*>(place_.pointer());
  return {first, first + size()};
}

std::string Mirror::difference(const Bytes& seen) const {
  if (seen == model_) return {};
  const auto [is, wanted] = std::ranges::mismatch(seen, model_);
  if (is == seen.end()) return "the " + name_ + " was not read";
  return "byte " + std::to_string(is - seen.begin()) + " of the " + name_ + " is " +
         std::to_string(*is) + ", not " + std::to_string(*wanted);
}

}  // namespace cts::scale
