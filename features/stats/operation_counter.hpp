#pragma once

#include "features/stats/memory_requests.hpp"
#include "runtime/observer.hpp"

#include <map>

namespace clsim {

/// Counts operations and branches in code built with Instrumentation::Counting.
///
/// Lanes reconverge only at shared accesses and latches, so they execute a branch at different times. But no
/// lane starts an iteration before all have finished the previous one, so all visits to a branch between two
/// latches count as one execution by the warp.
class OperationCounter final : public Observer {
public:
  OperationCounter(SiteStatistics& sites, std::uint32_t warpSize) : statistics_(sites), warpSize_(warpSize) {}

  void onLaunchStarted(const KernelModel& kernel) override { kernel_ = &kernel; }
  void onGroupEnded(GroupId group) override { groups_.erase(group); }
  void onCount(ItemId item, const op::Count& site, Word amount, std::uint64_t warpStep) override;

private:
  struct BranchState {
    Word target = 0;
    bool hasDiverged = false;
  };
  struct WarpState {
    std::unordered_map<const Site*, BranchState> branches;
    std::map<std::uint32_t, LoopId> loopsAtLatch; ///< Indexed by local id.
    std::uint64_t latchStep = 0; ///< The last warp step in which a lane continued from a latch.
  };

  [[nodiscard]] bool isNestedIn(LoopId inner, LoopId outer) const;

  SiteStatistics& statistics_;
  std::uint32_t warpSize_;
  const KernelModel* kernel_ = nullptr;
  std::map<GroupId, std::map<std::uint32_t, WarpState>> groups_;
};

} // namespace clsim
