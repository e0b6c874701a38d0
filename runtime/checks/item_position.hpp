#pragma once

#include "core/nd_range.hpp"
#include "core/scalar.hpp"
#include "core/site.hpp"

namespace clsim {

/// The state of a work-item when its group, or the launch, stopped.
struct ItemPosition {
  /// A work-item is Masked if it could continue, but its warp is waiting for other lanes.
  enum class Kind : std::uint8_t { Waiting, Masked, Spinning, Ended };

  ItemId item;
  Kind kind = Kind::Ended;
  const Site* site = nullptr; ///< For Kind::Ended, the `return` statement that it took, if any.
  // Valid only if isAtSyncPoint():
  std::vector<std::uint64_t> iterations; ///< The iteration of each enclosing loop, outermost first.
  std::uint64_t instanceHash = 0;
  /// The argument that must be uniform: a barrier's flags, or a broadcast's source id.
  Word commonArgument = 0;

  [[nodiscard]] bool isAtSyncPoint() const {
    return kind != Kind::Ended && site != nullptr && site->isSyncPoint();
  }
};

} // namespace clsim
