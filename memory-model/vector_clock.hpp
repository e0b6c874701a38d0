#pragma once

// Persistent vector clocks, for the happens-before relation.

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <cstdint>

namespace clsim {

/// A map from keys to times, in which a missing key has time 0. Copying is cheap, but not thread-safe.
///
/// A lock that passes through a million work-items creates a million nearly equal clocks of up to a million
/// entries. So clocks are Patricia trees with shared subtrees (Okasaki and Gill, "Fast Mergeable Integer
/// Maps", 1998), and the cost of a join is proportional to the difference.
///
/// Most joins are cheaper still. A clock that includes a work-item's release also includes that work-item's
/// entire clock at the release. So a clock records the release that created it, and one lookup decides
/// whether another clock includes it, as in tree clocks (Mathur et al., ASPLOS 2022).
class VectorClock {
public:
  [[nodiscard]] bool empty() const { return !version_; }
  [[nodiscard]] std::uint64_t at(std::uint64_t key) const;
  /// Takes the maximum time for each key.
  void join(const VectorClock& other) {
    if (other.version_ && other.version_ != version_)
      joinDistinct(other);
  }
  /// Raises the entry for `key` to `time`. If `key` is a work-item, this clock must include that work-item's
  /// clock.
  void advanceEntry(std::uint64_t key, std::uint64_t time);
  /// Like advanceEntry(), for a clock that equals the work-item's clock, and records the release for fast
  /// joins.
  void recordRelease(std::uint64_t key, std::uint64_t time);

  struct Version;

private:
  void joinDistinct(const VectorClock& other);

  boost::intrusive_ptr<const Version> version_;
};

// NOLINTBEGIN(readability-identifier-naming): boost::intrusive_ptr requires these names.
void intrusive_ptr_add_ref(const VectorClock::Version* version);
void intrusive_ptr_release(const VectorClock::Version* version);
// NOLINTEND(readability-identifier-naming)

} // namespace clsim
