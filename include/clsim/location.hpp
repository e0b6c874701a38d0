#pragma once

// Locations in the source, and in the index space of a launch.

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace clsim {

/// A range of one source line. Lines and columns count from 1; columns count bytes.
struct SourceRange {
  std::string file;
  std::uint32_t line = 0; ///< 0 if unknown.
  std::uint32_t column = 0;
  std::uint32_t length = 0; ///< In bytes; 0 if only the start is known.

  friend auto operator<=>(const SourceRange&, const SourceRange&) = default;
};

struct StackFrame {
  std::string function;
  SourceRange where;

  friend auto operator<=>(const StackFrame&, const StackFrame&) = default;
};

/// Innermost frame first; the last one is the kernel's.
using CallStack = std::vector<StackFrame>;

/// Maps a file name, as in SourceRange::file, to the file's text.
using SourceFiles = std::map<std::string, std::string, std::less<>>;

using Size3 = std::array<std::uint64_t, 3>;

/// A work-group's linear id.
enum class GroupId : std::uint32_t {};

/// Identifies a work-item by its work-group and its linear local id.
struct ItemId {
  GroupId group{};
  std::uint32_t local = 0;

  friend constexpr auto operator<=>(const ItemId&, const ItemId&) = default;
};

} // namespace clsim
