#pragma once

// The fuzz targets, one per input format. Both libFuzzer and targets_test.cpp run them.

#include <span>
#include <string_view>

namespace clsim {

/// One of clsim's parsers, together with the code that consumes its result.
struct FuzzTarget {
  std::string_view name;
  void (*parse)(std::string_view bytes);

  /// Returns false if parsing `bytes` throws clsim::Error. Any other exception, or a crash, is a bug in the
  /// parser.
  [[nodiscard]] bool accepts(std::string_view bytes) const;
};

std::span<const FuzzTarget> getFuzzTargets();

} // namespace clsim
