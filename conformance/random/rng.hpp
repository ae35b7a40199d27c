// Random choices that do not depend on the standard library's distributions, which vary.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace cts::random {

class Rng {
 public:
  explicit Rng(std::uint64_t seed) : engine_{seed} {}

  unsigned any() { return static_cast<unsigned>(engine_()); }
  unsigned below(std::size_t limit) { return static_cast<unsigned>(engine_() % limit); }
  unsigned between(unsigned least, unsigned most) { return least + below(most - least + 1); }
  bool percent(unsigned chance) { return below(100) < chance; }

  template <class Range>
  auto one_of(const Range& choices) {
    return *std::next(std::begin(choices), below(std::size(choices)));
  }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace cts::random
