#pragma once

// The ways in which a run may deviate from program order. Like a schedule, they are found by a search,
// serialized (scheduler/schedule_prefix.hpp) and replayed. The runtime applies them unconditionally;
// simulator/reordering/ decides which of them the memory model allows.

#include "core/nd_range.hpp"
#include "core/scalar.hpp"
#include "core/site.hpp"

#include <optional>
#include <vector>

namespace clsim {

/// The value of a memory location of at most eight bytes, with its definedness.
struct ShadowedValue {
  Word bits = 0; ///< 0 if undefined.
  bool isDefined = true;

  friend constexpr auto operator<=>(const ShadowedValue&, const ShadowedValue&) = default;
};

/// Identifies a work-item's access to global or local memory. `ordinal` counts from 0.
struct AccessId {
  ItemId item;
  std::uint32_t ordinal = 0;

  friend constexpr auto operator<=>(const AccessId&, const AccessId&) = default;
};

/// An access that takes effect at a different time than it is scheduled.
struct AccessReordering {
  AccessId access;
  std::optional<ShadowedValue> forcedReadValue; ///< The value that it reads instead of memory's.
  std::uint32_t writeDelay = 0; ///< The number of later writes to the location that take effect first.
  /// A search that forces a value cannot predict the work-item's later control flow. If `site` is set, the
  /// reordering applies only to an access with that `site` and `offset`. Neither is serialized.
  const Site* site = nullptr;
  std::uint64_t offset = 0;

  friend bool operator==(const AccessReordering&, const AccessReordering&) = default;
};

/// A non-atomic load that the compiler hoists, in every work-item. It crosses no barrier, fence, atomic or
/// volatile access, and no load that it might depend on.
struct Hoist {
  static constexpr std::uint32_t kAllStores = ~std::uint32_t{0};

  std::uint32_t line = 0;
  std::uint32_t column = 0;
  std::uint32_t storeCount = 1; ///< The number of its work-item's stores that it crosses.

  [[nodiscard]] bool matchesSite(const Site& site) const {
    return site.getLocation().line == line && site.getLocation().column == column;
  }
  friend constexpr auto operator<=>(const Hoist&, const Hoist&) = default;
};

struct Reorderings {
  std::vector<Hoist> hoists;
  std::vector<AccessReordering> accesses; ///< Sorted by `access`, with at most one entry for each.

  [[nodiscard]] std::size_t size() const { return hoists.size() + accesses.size(); }
  friend bool operator==(const Reorderings&, const Reorderings&) = default;
};

} // namespace clsim
