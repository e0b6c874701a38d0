#pragma once

// A reference race detector, for differential tests.

#include "runtime/observer.hpp"

#include <cstdint>
#include <set>
#include <utility>
#include <vector>

namespace clsim::test {

/// Finds the races of one execution by brute force: it records every event, adds every edge of OpenCL's two
/// happens-before relations, computes their transitive closure, and tests every pair of accesses. It uses no
/// clocks, epochs or shadow memory, and shares no code with the detector.
class RaceOracle final : public Observer {
public:
  using LinePair = std::pair<std::uint32_t, std::uint32_t>;

  explicit RaceOracle(std::uint32_t subGroupSize) : subGroupSize_(subGroupSize) {}

  void onAccess(const Access& access) override;
  void onFence(ItemId item, const Site& site, unsigned flags, MemoryOrder order, MemoryScope scope) override;
  void onRelease(GroupId group, std::span<const std::uint32_t> items, const Site& site,
                 unsigned flags) override;

  /// Returns the source lines of each pair of racing accesses, the lower line first.
  [[nodiscard]] std::set<LinePair> getRaces() const;
  /// Like getRaces(), but ignores atomics and fences. A difference shows that a test has exercised them.
  [[nodiscard]] std::set<LinePair> getRacesWithBarriersOnly() const;

private:
  struct Event {
    ItemId item;
    unsigned spaces = 0; ///< As fence flags: the space of an access, or those that a fence orders.
    bool hasRelease = false;
    bool hasAcquire = false;
    MemoryScope scope = MemoryScope::WorkItem;
    bool isSeqCst = false;
    bool isAccess = false;
    Access access;
    int arrivalBarrier = -1; ///< A barrier is a release fence on arrival, and an acquire fence on departure.
    int departureBarrier = -1;
  };
  using Relation = std::vector<std::vector<bool>>; ///< [later][earlier]

  [[nodiscard]] bool isInEventScope(const Event& event, ItemId other) const;
  [[nodiscard]] bool haveInclusiveScopes(const Event& a, const Event& b) const;
  [[nodiscard]] static bool doAccessesOverlap(const Event& a, const Event& b);
  [[nodiscard]] std::vector<std::size_t> findReleaseSequenceHeads(std::size_t read) const;
  void addSynchronization(std::size_t write, std::size_t read, unsigned space, Relation& relation) const;
  [[nodiscard]] Relation computeHappensBefore(unsigned space, bool includeAtomics) const;
  [[nodiscard]] std::set<LinePair> findRaces(bool includeAtomics) const;

  std::uint32_t subGroupSize_;
  std::vector<Event> events_;
  int barrierCount_ = 0;
};

} // namespace clsim::test
