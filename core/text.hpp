#pragma once

// String helpers, and the lookup of source lines.

#include "clsim/location.hpp"

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

inline constexpr std::uint64_t kMaxTextFileBytes = std::uint64_t{1} << 28U;
inline constexpr std::string_view kWhiteSpace = " \t\r\n\v\f";

std::string_view trim(std::string_view text);
/// Splits `text` at each of the characters in `separators`, and trims the parts. Empty `text` gives one empty
/// part.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
std::string join(std::span<const std::string> parts, std::string_view separator);
/// Returns `text` with its ASCII letters in lower case, regardless of the locale.
std::string toLowerCase(std::string_view text);

/// Returns the lines of `text` without their terminators. Like the compiler, it accepts LF, CRLF and CR.
std::vector<std::string_view> splitLines(std::string_view text);
/// Returns the source line of `range`, without its terminator.
std::optional<std::string_view> findSourceLine(const SourceFiles& sources, const SourceRange& range);
/// Returns the source line of `range` from its column to the end, or an empty string if the line is unknown.
std::string_view getLineSuffix(const SourceFiles& sources, const SourceRange& range);

} // namespace clsim
