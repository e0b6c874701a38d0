#pragma once

// One input of `check`: the sizes, argument values and schedule of a launch.

#include "core/nd_range.hpp"
#include "core/scalar.hpp"

#include <map>
#include <vector>

namespace clsim {

/// The base contents of a buffer, simplest first. Shards store the numeric values, so the order must not
/// change.
enum class Pattern : std::uint8_t {
  Default, ///< As for `clsim run`, or from the saved run; random if it has bounds.
  Fill,
  Ascending,
  Descending,
  SmallRandom, ///< Has many duplicates.
  WideRandom,
};

/// The values of one argument. The member names are keys in the shard format.
struct ArgumentValues {
  Pattern pattern = Pattern::Default;
  Word fill = 0;                         ///< The value of every component under Pattern::Fill.
  std::map<std::uint64_t, Word> changes; ///< Overrides, keyed by Term::index.

  friend auto operator<=>(const ArgumentValues&, const ArgumentValues&) = default;
};

/// One point of an InputSpace. The member names are keys in the shard format.
struct Input {
  Size3 global{1, 1, 1};
  Size3 local{1, 1, 1};
  std::vector<ArgumentValues> arguments; ///< Indexed by parameter.
  std::uint64_t schedule = 0; ///< 0 for the request's schedule, otherwise an index for getSampledSchedule().

  friend auto operator<=>(const Input&, const Input&) = default;
};

} // namespace clsim
