#include "features/stats/operation_counter.hpp"

#include "core/kernel_model.hpp"

#include <utility>

namespace clsim {

void OperationCounter::onCount(ItemId item, const op::Count& site, Word amount, std::uint64_t warpStep) {
  if (site.kind == CountKind::Operations) {
    statistics_[&site].operationCount += amount;
    return;
  }
  WarpState& warp = groups_[item.group][item.local / warpSize_];
  // A lane may report a latch before it waits there, so the iteration ends only when the lane continues. Only
  // the first lane to continue counts: it can be far into the next iteration before the second one starts.
  if (const auto latch = warp.loopsAtLatch.extract(item.local);
      latch && std::exchange(warp.latchStep, warpStep) != warpStep)
    std::erase_if(warp.branches,
                  [&](const auto& branch) { return isNestedIn(branch.first->loop, latch.mapped()); });
  if (site.kind == CountKind::Iteration) {
    warp.loopsAtLatch[item.local] = site.loop;
    return;
  }
  const auto [entry, isFirst] = warp.branches.try_emplace(&site, BranchState{amount});
  if (isFirst)
    ++statistics_[&site].branchCount;
  else if (entry->second.target != amount && !std::exchange(entry->second.hasDiverged, true))
    ++statistics_[&site].divergentBranchCount;
}

bool OperationCounter::isNestedIn(LoopId inner, LoopId outer) const {
  while (inner != outer && inner != kNoLoop)
    inner = kernel_->loops[inner].parent;
  return inner == outer;
}

} // namespace clsim
