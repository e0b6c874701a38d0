#pragma once

// Incremental, non-cryptographic hashing of words and strings.

#include "core/random.hpp"

#include <cstdint>
#include <string_view>

namespace clsim {

/// A hash that identifies an outcome or a finding. It is machine-independent, because shards compare
/// fingerprints.
using Fingerprint = std::uint64_t;

class Hasher {
public:
  void add(std::uint64_t word) { state_ = Random(state_).drawBits() ^ word; }
  void add(std::string_view text) {
    add(text.size());
    for (const char character : text)
      add(static_cast<unsigned char>(character));
  }
  [[nodiscard]] Fingerprint getHash() const { return mixBits(state_); }

private:
  std::uint64_t state_ = 0;
};

} // namespace clsim
