#pragma once

// Implements breakpoints, watchpoints and stepping as forward or backward searches of a recording.

#include "features/debugger/evaluator.hpp"

namespace clsim::debugger {

/// A breakpoint or a watchpoint.
struct Breakpoint {
  std::string description;
  std::set<SiteId> lineSites;
  std::optional<MemoryLocation> watchedLocation;
  Extent extent; ///< The watched bytes, relative to their object.
  bool onRead = false;
  bool onWrite = false;
  std::optional<ItemId> onlyItem;
  std::optional<Expression> condition;
};

/// Returns the sites that start `line` of `file`, or else the next line that has code. Updates `line` to the
/// line used.
std::set<SiteId> findLineSites(const Recording& recording, const std::string& file, std::uint32_t& line);
/// Returns the first line site of each inlined copy of `function`.
std::set<SiteId> findFunctionEntrySites(const Recording& recording, std::string_view function);

/// Returns the context in which the example of `finding` occurs. For an infinite loop, it is the end of the
/// run.
FrameContext findFindingContext(const Recording& recording, const Finding& finding);

enum class StepKind : std::uint8_t { Continue, Step, Next, Finish };
enum class Direction : std::uint8_t { Forward, Backward };

/// The position at which a search ends, and the breakpoints and findings that trigger there.
struct Stop {
  FrameContext context;
  std::vector<unsigned> breakpointNumbers;
  std::vector<std::size_t> findingIndices;
  std::string conditionError; ///< Set if a breakpoint's condition cannot be evaluated, which stops as in gdb.
  bool reachedEnd = false; ///< Whether the search reached the start or end of the recording without a stop.

  [[nodiscard]] bool isTriggered() const { return !breakpointNumbers.empty() || !findingIndices.empty(); }
};

/// Finds the next stop in a recording, in either direction.
class Navigator {
public:
  explicit Navigator(const Recording& recording);

  /// Returns the context of the first line that executes.
  [[nodiscard]] FrameContext getStartContext() const { return startContext_; }
  [[nodiscard]] const std::vector<FrameContext>& getFindingContexts() const { return findingContexts_; }

  /// Returns the first stop after (or before) `context`. During a step, other work-items run as scheduled and
  /// their line breakpoints are ignored.
  [[nodiscard]] Stop findNextStop(const FrameContext& context, StepKind stepKind, Direction direction) const;
  /// Returns the first stop of the recording, including one before the first line.
  [[nodiscard]] Stop findFirstStop() const;

  std::map<unsigned, Breakpoint> breakpoints;
  bool stopsAtFindings = true;

private:
  [[nodiscard]] Stop checkStopConditions(EventIndex eventIndex, std::optional<ItemId> steppingItem) const;
  [[nodiscard]] bool matchesEvent(const Breakpoint& breakpoint, EventIndex eventIndex) const;
  [[nodiscard]] bool completesStep(const FrameContext& context, std::optional<EventIndex> startLineEvent,
                                   StepKind stepKind, Direction direction, EventIndex eventIndex) const;

  const Recording& recording_;
  FrameContext startContext_;
  std::vector<FrameContext> findingContexts_;
};

} // namespace clsim::debugger
