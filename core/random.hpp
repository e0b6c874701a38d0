#pragma once

#include <cstdint>

namespace clsim {

/// Hashes `bits` with the finalizer of SplitMix64 (Steele et al., OOPSLA 2014).
constexpr std::uint64_t mixBits(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31U);
}

/// A seeded random number generator. It avoids <random>, whose distributions differ between standard
/// libraries: a seed must give the same values everywhere.
class Random {
public:
  constexpr explicit Random(std::uint64_t seed) : state_(mixBits(seed)) {}

  constexpr std::uint64_t drawBits() { return mixBits(state_ += 0x9E3779B97F4A7C15); }
  /// Returns a value in [0, `bound`).
  constexpr std::uint64_t drawBelow(std::uint64_t bound) {
    return static_cast<std::uint64_t>(static_cast<__uint128_t>(drawBits()) * bound >> 64U);
  }

private:
  std::uint64_t state_;
};

} // namespace clsim
