// The bytes that a launch accessed, for the checks between a host program's commands. They are derived from
// the race filter's shadow words, so the `data-race` check must be enabled.
#pragma once

#include "core/byte_set.hpp"
#include "memory-model/race_filter.hpp"

namespace clsim {

class Storage;

/// Requests the bytes of `storage` that a launch accesses.
struct TraceRequest {
  enum class Depth : std::uint8_t {
    Writes,     ///< Requires a scan of the written pages.
    CheapReads, ///< Also reads, if the kernel writes the allocation. Requires a scan of all of it.
    AllReads,   ///< Also reads of a read-only allocation, which then take the slow path.
  };

  const Storage* storage = nullptr;
  Depth depth = Depth::Writes;
};

/// The bytes of one allocation that a launch accessed, by access mode.
struct TouchedBytes {
  ByteSet read;
  ByteSet written;
  ByteSet atomic;
  bool includesReads = false;

  void add(const TouchedBytes& other);
  /// Adds the accesses that `shadowWords` record for `bytes`. Call with ranges in ascending order.
  void addFromShadow(const ShadowWord* shadowWords, unsigned granuleShift, ShadowWord minLiveWord,
                     ByteRange bytes);
};

} // namespace clsim
