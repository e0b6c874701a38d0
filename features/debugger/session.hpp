#pragma once

// The debugger runs the launch once, with tracing, and logs every event. Commands only move through the log
// and query it, so they can run backwards and cannot change the schedule.

#include "features/debugger/navigator.hpp"
#include "simulator/report/text.hpp"

namespace clsim::debugger {

/// The state that commands read and modify.
struct SessionState {
  const Recording& recording;
  TextStyle style;
  Navigator navigator{recording};
  FrameContext context = navigator.getStartContext();
  unsigned lastBreakpointNumber = 0;
  bool hasQuit = false;
};

/// Executes debugger commands. It does no terminal I/O: it takes a command line and returns text.
class Session {
public:
  explicit Session(const Recording& recording, TextStyle style = {}) : state_{recording, style} {}

  /// Returns the outcome of the recorded run and the initial position.
  [[nodiscard]] std::string renderInitialStatus() const;
  /// Executes the command in `line` and returns complete lines. If it throws InputError, the state is
  /// unchanged.
  std::string execute(std::string_view line);
  [[nodiscard]] bool hasQuit() const { return state_.hasQuit; }
  /// Returns the command that an empty input line repeats: the last one, if it was a stepping command.
  [[nodiscard]] const std::string& getRepeatCommand() const { return repeatCommand_; }

  static std::vector<std::string> getCommandNames();

private:
  SessionState state_;
  std::string repeatCommand_;
};

} // namespace clsim::debugger
