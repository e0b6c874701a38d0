#pragma once

#include "features/debugger/navigator.hpp"
#include "simulator/report/text.hpp"

// Formats the output that the debugger prints when it stops. These functions return complete lines.
namespace clsim::debugger {

/// Returns the work-item, function and source line of `context`.
std::string renderPosition(const Recording& recording, const FrameContext& context);
/// Returns the reason for `stop` and its position, omitting what has not changed since `previous`.
std::string renderStop(const Recording& recording, const Navigator& navigator, const FrameContext& previous,
                       const Stop& stop, TextStyle style);
/// Returns a line such as "Breakpoint 1: kernel.cl:11 if i == 2".
std::string renderBreakpoint(unsigned number, const Breakpoint& breakpoint);
/// Returns the status of the run and the summary of its findings.
std::string renderOutcome(const Recording& recording);

} // namespace clsim::debugger
