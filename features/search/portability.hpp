#pragma once

// `explore --vary`: explores a launch under every combination of option values.

#include "features/search/explore.hpp"
#include "simulator/request/launch_request.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// A launch option, and the values to try for it.
struct Axis {
  std::string option;
  std::vector<std::string> values;
};

/// Parses `local=1,2,32`, `arg=n=4,8` or, for values that contain commas, `local=8,8;16,4`. Throws
/// InputError.
Axis parseAxis(std::string_view text);

enum class Verdict : std::uint8_t {
  Right,    ///< Every run matched the expected values, or the reference if there are none.
  Wrong,    ///< No run matched.
  Varies,   ///< Some runs matched.
  Hangs,    ///< Some run did not complete.
  Rejected, ///< The launch is invalid.
};

/// One combination of axis values.
struct Variant {
  std::vector<std::string> values;  ///< One for each axis.
  std::vector<std::string> options; ///< `values` as options, such as "--warp=32".
  Verdict verdict = Verdict::Rejected;
  std::string errorMessage;
  bool hasErrors = false;
  Exploration exploration; ///< Each of its replays starts with `options`.
};

struct PortabilityTable {
  std::vector<Axis> axes;
  std::vector<Variant> variants; ///< The last axis changes fastest.
  CommandResult result;          ///< For all variants. It still needs finalizeFindings().
  /// If no expected values were given, the variant whose first outcome serves as the reference: the first
  /// with no errors and a single outcome, or else the first that completes.
  std::optional<std::size_t> reference;
};

/// Explores `request` under each combination of `axes`. Each element of `expected` is `NAME=VALUES`, as
/// parseObservedBuffer() accepts it. Throws InputError for an invalid value, or if every combination is
/// invalid.
PortabilityTable exploreVariants(const LaunchRequest& request, std::vector<Axis> axes,
                                 std::span<const std::string> expected, const SearchBudget& limits = {});

} // namespace clsim
