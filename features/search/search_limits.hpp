#pragma once

#include "simulator/run.hpp"

#include <cstdint>
#include <optional>

namespace clsim {

/// The limits of a search. If neither is set, the cost of the first run determines the number of runs.
struct SearchBudget {
  std::optional<std::uint64_t> maxRunCount;
  std::optional<double> seconds; ///< The only option that makes the result depend on the machine.
  /// An interrupt ends the search with a partial result. `control.onProgress` is never called concurrently.
  RunControl control;
};

} // namespace clsim
