#pragma once

// The precise stage of race detection. It finds every pair of sites that race on a candidate word in the
// observed execution. It cannot find races on paths that this execution did not take.
//
// Each word keeps its past accesses, grouped by site. An access is pruned only if another from the same site
// is certain to race, at least as severely, with everything that it would race with.

#include "memory-model/access_history.hpp"
#include "memory-model/race.hpp"
#include "memory-model/race_candidate_set.hpp"

#include <bit>
#include <cassert>
#include <map>
#include <tuple>
#include <vector>

namespace clsim {

class RaceDetector {
public:
  struct Config {
    std::uint32_t subGroupSize = 32;
    std::uint32_t warpSize = 1; ///< Must be a power of two.
    bool assumeLockstep = false;
    bool hasFineGrainedSync = true; ///< If false, only work-group barriers order accesses.
  };

  /// `deviceScopeFenceOrder` is the relation in which `mem_fence` has device scope, or null if it equals
  /// `order`. If `candidates` is null, every word is checked.
  RaceDetector(const Config& config, HappensBefore& order, HappensBefore* deviceScopeFenceOrder,
               const RaceCandidateSet* candidates)
      : config_(config), order_(order), deviceScopeFenceOrder_(deviceScopeFenceOrder),
        candidates_(candidates) {
    assert(std::has_single_bit(config.warpSize) && "warp membership is tested with an XOR");
  }

  /// Returns whether `access` races with an earlier access. Call it between HappensBefore::applyAcquire() and
  /// applyRelease().
  bool checkAccess(const Access& access);
  /// Records a sync point, for Race::interveningSync. Call it after the sync point has been applied to
  /// HappensBefore.
  void onSyncPoint(GroupId group, const Site& site, unsigned flags);
  void onGroupEnd(GroupId group) { groups_.erase(group); }

  [[nodiscard]] std::vector<Race> getRaces() const;

private:
  using Record = AccessRecord;
  static constexpr std::uint64_t kWordBytes = RaceCandidateSet::kWordBytes;

  /// The part of an access that lies in one word.
  struct WordAccess {
    const Access& access;
    std::uint32_t accessMask;
    bool hasValue;
    Record record;
  };
  struct SyncPoint {
    const Site* site = nullptr;
    unsigned flags = 0;
    std::uint64_t time = 0;
  };

  struct GroupState {
    WordHistories localHistories;
    SyncPoint lastSyncPoint;
  };

  struct RaceEntry {
    Race race;
    /// The value of `accessCount_` when `race.count` was last incremented.
    std::uint64_t lastAccess = 0;
  };

  WordAccess makeWordAccess(const Access& access, std::uint64_t word, const SiteHistory* history);
  void checkHistory(const SiteHistory& siteHistory, const WordAccess& wordAccess);
  [[nodiscard]] bool isRacing(const SiteHistory& siteHistory, const Record& earlier, const Access& access,
                              const Record& later);
  BenignRaceKind classifyRace(const SiteHistory& siteHistory, const Record& earlier, const Access& access,
                              bool isSameValue);
  void recordRace(const SiteHistory& siteHistory, const Record& earlier, const Access& access,
                  BenignRaceKind benignKind);
  void updateHistory(WordHistories& histories, SiteHistory*& history, const WordAccess& wordAccess);
  void appendRecord(SiteHistory& siteHistory, const Record& record, FenceSpace space);
  [[nodiscard]] bool subsumes(const SiteHistory& siteHistory, const Record& newest, const Record& older,
                              FenceSpace space);
  void pruneRecords(SiteHistory& siteHistory, FenceSpace space);
  void keepRepresentatives(SiteHistory& siteHistory) const;
  [[nodiscard]] bool isSameWarp(ItemId a, ItemId b) const {
    return a.group == b.group && (a.local ^ b.local) < config_.warpSize;
  }

  Config config_;
  HappensBefore& order_;
  HappensBefore* deviceScopeFenceOrder_;
  const RaceCandidateSet* candidates_;
  WordHistories globalHistories_;
  GroupMap<GroupState> groups_;
  std::map<std::tuple<SiteId, SiteId, ObjectId>, RaceEntry> races_;
  std::uint64_t lastRacingAccess_ = 0;
  std::uint64_t accessCount_ = 0;
};

} // namespace clsim
