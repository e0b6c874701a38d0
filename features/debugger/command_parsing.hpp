#pragma once

#include "features/debugger/navigator.hpp"

// Parses the work-items, source lines and breakpoints in command arguments. These functions throw InputError.
namespace clsim::debugger {

/// Parses a global id: "5" or "5,2".
ItemId parseItem(const NDRange& range, std::string_view text);
/// Parses "12", "util.h:3" or a function name. A bare line number refers to the file of `current`.
SourceRange parseLine(const Recording& recording, std::string_view text, const SourceRange& current);

/// Parses `[LINE] [item ID] [if CONDITION]`.
Breakpoint parseBreakpoint(const Recording& recording, std::string_view text, const SourceRange& current);
/// Parses `EXPRESSION [item ID] [if CONDITION]`. The expression is resolved to a memory location once, in
/// `context`.
Breakpoint parseWatchpoint(const Recording& recording, std::string_view text, const FrameContext& context);

} // namespace clsim::debugger
