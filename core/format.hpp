#pragma once

// Formats counts, lists and coordinates for messages.

#include "core/nd_range.hpp"

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace clsim {

/// Returns "1 error" or "5 errors".
std::string formatCount(std::uint64_t count, std::string_view noun);

/// Returns "a", "a and b" or "a, b and c". With more than `maxCount` items, the list ends like "and 5 more".
std::string formatList(std::span<const std::string> items, std::size_t maxCount = SIZE_MAX);
/// Returns "'a', 'b' and 'c'".
std::string formatQuotedList(std::span<const std::string> names);
/// Returns "line 4" or "lines 4 and 9".
std::string formatLineList(const std::set<std::uint32_t>& lines);

/// Formats `size` as an option's value: "64", "64,64".
std::string formatSize(const Size3& size, unsigned dimensions);
/// Formats `id` for a message: "5", "(3, 1)".
std::string formatCoordinates(const Size3& id, unsigned dimensions);

} // namespace clsim
