#pragma once

// Formats the output of OpenCL C's `printf`, including its vector conversions.

#include "core/operations.hpp"

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace clsim {

/// The maximum field width and precision. The C library formats digits on the work-item's small stack.
inline constexpr int kMaxPrintfField = 1024;

inline constexpr std::size_t kMaxPrintedBytes = std::size_t{16} << 20U;

struct PrintfArguments {
  std::span<const ArgumentShape> shapes;
  std::span<const Word> lanes; ///< The lanes of all arguments, concatenated.
  std::function<std::string(Word pointer)> readString;
};

/// Appends the output of OpenCL C's printf to `output`. A conversion that is malformed or has no matching
/// argument is copied verbatim, and makes the function return false.
bool formatPrintf(std::string& output, std::string_view format, const PrintfArguments& arguments);

/// Truncates `printed` to kMaxPrintedBytes, and appends a line that reports the truncation.
void truncatePrintfOutput(std::string& printed);

} // namespace clsim
