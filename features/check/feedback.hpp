#pragma once

// The coverage feedback that guides the input search, collected from the probes of an instrumented kernel.

#include "features/check/domain.hpp"
#include "runtime/launch_context.hpp"
#include "simulator/launch.hpp"

namespace clsim {

/// The resource limits of one launch of a search.
struct RunLimits {
  std::uint64_t probeCount;
  std::uint64_t itemCount;
  std::uint64_t bytes;          ///< For a buffer whose length is an expression.
  std::uint64_t autoSizedBytes; ///< For an auto-sized buffer.
};

/// Collects the block coverage and the branch distances of one execution.
class Feedback final : public ProbeSink {
public:
  /// What the search tries to trigger at a site: equal operands at a comparison; an index past the end,
  /// before the start, or equal to another work-item's at an access.
  enum Goal : std::uint8_t { Equality, Overflow = 0, Underflow, Collision };
  static constexpr unsigned kGoalsPerSite = 3;
  // Bits for the observed relations between a comparison's operands.
  static constexpr std::uint8_t kLess = 1;
  static constexpr std::uint8_t kEqual = 2;
  static constexpr std::uint8_t kGreater = 4;

  struct ObjectAccess {
    ItemId item;
    ObjectId object = 0; ///< 0 for none.
    std::uint32_t bytes = 0;
    std::uint64_t offset = 0;
  };
  static constexpr unsigned kRecentReadCount = 4;

  /// The smallest distance of any work-item from a goal.
  struct BranchDistance {
    bool isReached = false;
    Real delta = 0; ///< How much the comparison's left operand, or the index, must grow.
    ItemId item;
    std::array<ObjectAccess, kRecentReadCount>
        recentReads{}; ///< The preceding reads of input buffers, by any work-item.
  };

  /// Must be called before each launch. `launch` must outlive its executions.
  void beginLaunch(const Launch& launch, const RunLimits& limits);
  void onExecutionStarted(const KernelModel& kernel) override;
  bool onProbe(ItemId item, const op::Probe& site, Word left, Word right) override;

  [[nodiscard]] std::uint64_t getProbeCount() const { return probeCount_; }
  /// Returns how often each block was entered, indexed by site.
  [[nodiscard]] const std::vector<std::uint64_t>& getEntryCounts() const { return entryCounts_; }
  /// Returns the relations observed at each comparison, indexed by site.
  [[nodiscard]] const std::vector<std::uint8_t>& getRelations() const { return relations_; }
  /// Indexed by `site * kGoalsPerSite + goal`.
  [[nodiscard]] const std::vector<BranchDistance>& getDistances() const { return distances_; }

private:
  struct Object {
    std::optional<std::uint64_t> bytes; ///< Unset for an auto-sized buffer.
    bool isInput = false;
    bool isShared = false;
    std::optional<ObjectAccess> lastAccess;
    std::optional<ObjectAccess> lastWrite;
  };

  void updateDistance(ItemId item, SiteId site, Goal goal, Real delta);
  /// Updates the distances of an access. Returns false if it exceeds `limits_.autoSizedBytes`.
  bool recordIndex(ItemId item, const op::Probe& site, Word base, Word displacement);

  const Launch* launch_ = nullptr;
  RunLimits limits_{};
  std::uint64_t probeCount_ = 0;
  std::vector<Object> objects_;
  std::vector<std::uint64_t> entryCounts_;
  std::vector<std::uint8_t> relations_;
  std::vector<BranchDistance> distances_;
  std::array<ObjectAccess, kRecentReadCount> recentReads_{};
  unsigned readCount_ = 0;
};

} // namespace clsim
