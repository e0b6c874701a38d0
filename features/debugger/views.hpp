#pragma once

#include "features/debugger/evaluator.hpp"

// Formats the state of a recorded run. The `render` functions return complete lines.
namespace clsim::debugger {

/// Returns "2", or "2,1" in two dimensions.
std::string formatId(const NDRange& range, const Size3& id);
/// Returns "work-item 2", using the global id.
std::string formatItemName(const NDRange& range, ItemId item);
/// Returns "line 11" for the kernel's own file, and "util.h:3" for others.
std::string formatLineReference(const Recording& recording, const SourceRange& location);
/// Returns the call stack of the work-item of `context`; empty if it has not started.
CallStack getCallStack(const Recording& recording, const FrameContext& context);
// The results of describeItemState() for a work-item that has no current line.
inline constexpr std::string_view kNotRecorded = "not recorded";
inline constexpr std::string_view kNotStarted = "not started";
inline constexpr std::string_view kEnded = "ended";
/// Returns "on line 8", "waiting at 'barrier' on line 10", "ended" and so on.
std::string describeItemState(const Recording& recording, EventIndex eventIndex, ItemId item);

/// Lists lines `first` to `last` of `file` with their numbers, and marks `markedLine` with `>`.
std::string renderSourceLines(const Recording& recording, const std::string& file, std::uint32_t first,
                              std::uint32_t last, std::uint32_t markedLine = 0);
/// Returns a line such as "#0  helper (a = 1) at kernel.cl:3".
std::string renderFrame(const Recording& recording, const FrameContext& context);
/// Lists the visible parameters if `selectParameters` is set, and otherwise the visible local variables.
std::string renderVariables(const Recording& recording, const FrameContext& context, bool selectParameters);
/// Lists the state of every work-item in the resident groups.
std::string renderItems(const Recording& recording, const FrameContext& context);
/// Lists the value of `expression` for each work-item in the group of `context`.
std::string renderGroupValues(const Recording& recording, const FrameContext& context,
                              const Expression& expression, bool hexadecimal);
/// Returns an indented tree of the write that defined `extent`, the reads that it was computed from, their
/// writes, and so on to `maxDepth` writes. It follows data dependencies, not indices or branches.
std::string explainValue(const Recording& recording, const FrameContext& context, const Extent& extent,
                         unsigned maxDepth);

} // namespace clsim::debugger
