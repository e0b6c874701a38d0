#include "features/debugger/session.hpp"

#include "features/debugger/command_parsing.hpp"
#include "features/debugger/stops.hpp"
#include "features/debugger/views.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <array>
#include <utility>

#include <fmt/core.h>

namespace clsim::debugger {
namespace {

constexpr unsigned kDefaultWhyDepth = 8;
constexpr std::uint32_t kListContextLineCount = 5;

/// `print/x a` has the modifier "x", and the text "a".
struct Arguments {
  std::string_view modifier;
  std::string_view text;
};

struct Command {
  std::string_view name;
  std::string_view aliases; ///< Separated by spaces.
  std::string_view usage;
  std::string_view summary;
  std::string (*handler)(SessionState&, const Arguments&);
  bool isRepeatable = false;
};

std::uint64_t parseOptionalCount(std::string_view text) {
  return text.empty() ? 1 : parseCount(text, 1, UINT32_MAX);
}

bool parseHexadecimalModifier(std::string_view modifier) {
  if (!modifier.empty() && modifier != "x")
    throw InputError(fmt::format("unknown format {}: the only format is '/x'", quote(modifier)));
  return !modifier.empty();
}

/// Returns the index of the entry of `names` that equals `prefix`, or of the only one that starts with it.
std::size_t resolveAbbreviation(std::string_view prefix, const std::vector<std::string>& names,
                                std::string_view noun) {
  std::vector<std::string> candidates;
  for (const std::string& name : names)
    if (name.starts_with(prefix))
      candidates.push_back(name);
  if (candidates.empty())
    throw InputError(
        fmt::format("there is no {} {}; {}", noun, quote(prefix), suggestAlternatives(prefix, names)));
  const bool isExactMatch = std::ranges::count(candidates, prefix) != 0;
  if (candidates.size() > 1 && !isExactMatch)
    throw InputError(
        fmt::format("ambiguous {} {}: it could be {}", noun, quote(prefix), join(candidates, ", ")));
  return std::ranges::find(names, isExactMatch ? prefix : candidates.front()) - names.begin();
}

CallStack requireCallStack(const SessionState& state) {
  CallStack frames = getCallStack(state.recording, state.context);
  if (frames.empty())
    throw InputError(
        fmt::format("{} is {}", formatItemName(state.recording.getRange(), state.context.item),
                    describeItemState(state.recording, state.context.eventIndex, state.context.item)));
  return frames;
}

SourceRange getCurrentLine(const SessionState& state) {
  const CallStack frames = getCallStack(state.recording, state.context);
  return frames.empty() ? state.recording.getKernel().signature.declaration
                        : frames[state.context.frame].where;
}

std::string moveToStop(SessionState& state, const Stop& stop) {
  return renderStop(state.recording, state.navigator, std::exchange(state.context, stop.context), stop,
                    state.style);
}

std::string executeStart(SessionState& state, const Arguments& /*arguments*/) {
  state.context = state.navigator.getStartContext();
  return renderPosition(state.recording, state.context);
}

std::string executeRun(SessionState& state, const Arguments& /*arguments*/) {
  return moveToStop(state, state.navigator.findFirstStop());
}

template <StepKind kStepKind, Direction kDirection>
std::string executeStep(SessionState& state, const Arguments& arguments) {
  const std::uint64_t count = parseOptionalCount(arguments.text);
  if (kStepKind == StepKind::Finish && state.context.frame + 1 == requireCallStack(state).size())
    throw InputError("the kernel's own frame has no caller");
  if (const std::string itemState =
          describeItemState(state.recording, state.context.eventIndex, state.context.item);
      kStepKind != StepKind::Continue &&
      (itemState == kNotRecorded || itemState == (kDirection == Direction::Forward ? kEnded : kNotStarted)))
    throw InputError(fmt::format("{} has no line to go to ({}); switch with 'item'",
                                 formatItemName(state.recording.getRange(), state.context.item), itemState));
  Stop stop = state.navigator.findNextStop(state.context, kStepKind, kDirection);
  const auto shouldContinue = [&] {
    return !stop.reachedEnd &&
           (kStepKind == StepKind::Continue ||
            (!stop.isTriggered() && state.recording[stop.context.eventIndex].kind != Event::Kind::End));
  };
  for (std::uint64_t stepCount = 1; stepCount < count && shouldContinue(); ++stepCount)
    stop = state.navigator.findNextStop(stop.context, kStepKind, kDirection);
  return moveToStop(state, stop);
}

std::string executeFinding(SessionState& state, const Arguments& arguments) {
  const std::vector<Finding>& findings = state.recording.getResult().findings;
  if (findings.empty())
    throw InputError("this run has no findings");
  const std::size_t index = parseCount(arguments.text, 1, findings.size()) - 1;
  state.context = state.navigator.getFindingContexts()[index];
  return renderFinding(findings[index], state.recording.getSources(), state.style) +
         renderPosition(state.recording, state.context);
}

std::string executeCatch(SessionState& state, const Arguments& arguments) {
  state.navigator.stopsAtFindings = parseChoice(arguments.text, "on|off") == 0;
  return "";
}

std::string addBreakpoint(SessionState& state, Breakpoint breakpoint) {
  const unsigned number = ++state.lastBreakpointNumber;
  return escapeControlCharacters(
      renderBreakpoint(number, state.navigator.breakpoints[number] = std::move(breakpoint)));
}

std::string executeBreak(SessionState& state, const Arguments& arguments) {
  return addBreakpoint(state, parseBreakpoint(state.recording, arguments.text, getCurrentLine(state)));
}

template <bool kOnRead, bool kOnWrite>
std::string executeWatch(SessionState& state, const Arguments& arguments) {
  Breakpoint watchpoint = parseWatchpoint(state.recording, arguments.text, state.context);
  watchpoint.onRead = kOnRead;
  watchpoint.onWrite = kOnWrite;
  return addBreakpoint(state, std::move(watchpoint));
}

std::string executeDelete(SessionState& state, const Arguments& arguments) {
  std::map<unsigned, Breakpoint> remaining = state.navigator.breakpoints;
  for (const std::string& number : splitShellArgs(arguments.text))
    if (remaining.erase(parseCount(number, 1, UINT32_MAX)) == 0)
      throw InputError(fmt::format("there is no breakpoint {}", number));
  if (arguments.text.empty())
    remaining.clear();
  state.navigator.breakpoints = std::move(remaining);
  return "";
}

std::string executeItem(SessionState& state, const Arguments& arguments) {
  if (!arguments.text.empty())
    state.context = {state.context.eventIndex, parseItem(state.recording.getRange(), arguments.text)};
  return renderPosition(state.recording, state.context);
}

std::string executeBacktrace(SessionState& state, const Arguments& /*arguments*/) {
  std::string output;
  for (std::size_t index = 0, count = requireCallStack(state).size(); index < count; ++index)
    output += renderFrame(state.recording, {state.context.eventIndex, state.context.item, index});
  return escapeControlCharacters(output);
}

std::string selectFrame(SessionState& state, std::int64_t index) {
  if (const std::size_t count = requireCallStack(state).size();
      index < 0 || static_cast<std::size_t>(index) >= count)
    throw InputError(
        fmt::format("there is no frame {}: the stack has {}", index, formatCount(count, "frame")));
  state.context.frame = index;
  const SourceRange location = getCurrentLine(state);
  return escapeControlCharacters(
      renderFrame(state.recording, state.context) +
      renderSourceLines(state.recording, location.file, location.line, location.line));
}

std::string executeFrame(SessionState& state, const Arguments& arguments) {
  return selectFrame(state, static_cast<std::int64_t>(arguments.text.empty()
                                                          ? state.context.frame
                                                          : parseCount(arguments.text, 0, UINT32_MAX)));
}

template <int kSign>
std::string executeUpDown(SessionState& state, const Arguments& arguments) {
  return selectFrame(state, static_cast<std::int64_t>(state.context.frame) +
                                kSign * static_cast<std::int64_t>(parseOptionalCount(arguments.text)));
}

std::string executePrint(SessionState& state, const Arguments& arguments) {
  return escapeControlCharacters(
      fmt::format("{} = {}\n", arguments.text,
                  evaluateToText(state.recording, state.context, parseExpression(arguments.text),
                                 parseHexadecimalModifier(arguments.modifier))));
}

std::string executePrintGroup(SessionState& state, const Arguments& arguments) {
  return escapeControlCharacters(renderGroupValues(state.recording, state.context,
                                                   parseExpression(arguments.text),
                                                   parseHexadecimalModifier(arguments.modifier)));
}

std::string executeWhy(SessionState& state, const Arguments& arguments) {
  const std::uint64_t depth =
      arguments.modifier.empty() ? kDefaultWhyDepth : parseOptionalCount(arguments.modifier);
  return escapeControlCharacters(
      explainValue(state.recording, state.context,
                   evaluateExtent(state.recording, state.context, parseExpression(arguments.text)), depth));
}

std::string executeList(SessionState& state, const Arguments& arguments) {
  const SourceRange current = getCurrentLine(state);
  const SourceRange center = parseLine(state.recording, arguments.text, current);
  const std::string lines = renderSourceLines(
      state.recording, center.file, std::max(center.line, kListContextLineCount + 1) - kListContextLineCount,
      center.line + kListContextLineCount, center.file == current.file ? current.line : 0);
  if (lines.empty())
    throw InputError(fmt::format("{} has no line {}", center.file, center.line));
  return escapeControlCharacters(lines);
}

std::string executeInfo(SessionState& state, const Arguments& arguments) {
  const std::vector<std::string> topics = {"items",       "threads",     "locals",  "args",
                                           "breakpoints", "watchpoints", "findings"};
  const std::string& topic = topics[resolveAbbreviation(arguments.text, topics, "topic")];
  if (topic == "items" || topic == "threads")
    return escapeControlCharacters(renderItems(state.recording, state.context));
  if (topic == "locals" || topic == "args")
    return escapeControlCharacters(renderVariables(state.recording, state.context, topic == "args"));
  std::string output;
  if (topic == "findings") {
    std::size_t number = 0;
    for (const Finding& finding : state.recording.getResult().findings)
      output += fmt::format("Finding {}: {}{} [{}]\n", ++number,
                            finding.locations.empty()
                                ? ""
                                : formatLineReference(state.recording, finding.locations.front()) + ": ",
                            finding.message, getKindInfo(finding.kind).name);
  } else {
    for (const auto& [number, breakpoint] : state.navigator.breakpoints)
      output += renderBreakpoint(number, breakpoint);
  }
  return output.empty() ? fmt::format("No {}.\n", topic) : escapeControlCharacters(output);
}

std::string executeQuit(SessionState& state, const Arguments& /*arguments*/) {
  state.hasQuit = true;
  return "";
}

std::string executeHelp(SessionState& state, const Arguments& arguments);

constexpr auto kCommands = std::to_array<Command>({
    {"start", "", "", "go to the first line", executeStart},
    {"run", "r", "", "continue from the start", executeRun},
    {"continue", "c", " [N]", "run to the next breakpoint, watchpoint or finding",
     executeStep<StepKind::Continue, Direction::Forward>, true},
    {"step", "s", " [N]", "go to this work-item's next line", executeStep<StepKind::Step, Direction::Forward>,
     true},
    {"next", "n", " [N]", "step over calls", executeStep<StepKind::Next, Direction::Forward>, true},
    {"finish", "fin", "", "run until this function returns",
     executeStep<StepKind::Finish, Direction::Forward>, true},
    {"reverse-continue", "rc", " [N]", "continue, backwards",
     executeStep<StepKind::Continue, Direction::Backward>, true},
    {"reverse-step", "rs", " [N]", "step, backwards", executeStep<StepKind::Step, Direction::Backward>, true},
    {"reverse-next", "rn", " [N]", "next, backwards", executeStep<StepKind::Next, Direction::Backward>, true},
    {"reverse-finish", "", "", "go back to the call of this function",
     executeStep<StepKind::Finish, Direction::Backward>, true},
    {"finding", "", " N", "go to where a finding occurs, and show it in full", executeFinding},
    {"catch", "", " on|off", "whether to stop at findings", executeCatch},
    {"break", "b br", " [LINE] [item ID] [if EXPR]", "stop at a line, FILE:LINE or function", executeBreak},
    {"watch", "", " EXPR [item ID] [if EXPR]", "stop after each write to a memory location",
     executeWatch<false, true>},
    {"rwatch", "", " EXPR [item ID] [if EXPR]", "stop after each read", executeWatch<true, false>},
    {"awatch", "", " EXPR [item ID] [if EXPR]", "stop after each read or write", executeWatch<true, true>},
    {"delete", "d", " [N...]", "remove some breakpoints and watchpoints, or all", executeDelete},
    {"item", "thread t", " [ID]", "switch to the work-item with this global id", executeItem},
    {"backtrace", "bt where", "", "show the call stack", executeBacktrace},
    {"frame", "f", " [N]", "select a stack frame", executeFrame},
    {"up", "", " [N]", "select the caller", executeUpDown<1>},
    {"down", "", " [N]", "select the callee", executeUpDown<-1>},
    {"print", "p", "[/x] EXPR", "show a value; '?' is uninitialized", executePrint},
    {"print-group", "pg", "[/x] EXPR", "show a value for every work-item of the group", executePrintGroup},
    {"why", "", "[/DEPTH] EXPR", "show the writes and reads that produced a value", executeWhy},
    {"list", "l", " [LINE]", "show the source", executeList},
    {"info", "i", " TOPIC", "items, locals, args, breakpoints or findings", executeInfo},
    {"help", "h", " [COMMAND]", "list the commands, or describe one", executeHelp},
    {"quit", "q exit", "", "leave the debugger", executeQuit},
});

const Command& findCommand(std::string_view prefix) {
  for (const Command& command : kCommands)
    if (!prefix.empty() && std::ranges::count(split(command.aliases, " "), prefix) != 0)
      return command;
  return kCommands[resolveAbbreviation(prefix, Session::getCommandNames(), "command")];
}

std::string executeHelp(SessionState& /*state*/, const Arguments& arguments) {
  std::string output;
  for (const Command& command : kCommands)
    if (arguments.text.empty() || &command == &findCommand(arguments.text))
      output += fmt::format("{:<34}{}{}\n", fmt::format("{}{}", command.name, command.usage), command.summary,
                            command.aliases.empty() ? "" : fmt::format(" ({})", command.aliases));
  return output;
}

} // namespace

std::vector<std::string> Session::getCommandNames() {
  std::vector<std::string> names;
  for (const Command& command : kCommands)
    names.emplace_back(command.name);
  return names;
}

std::string Session::renderInitialStatus() const {
  return renderOutcome(state_.recording) + renderPosition(state_.recording, state_.context);
}

std::string Session::execute(std::string_view line) {
  line = trim(line.substr(0, line.find('#')));
  if (line.empty())
    return "";
  const std::string_view head = line.substr(0, line.find_first_of(" \t"));
  const std::string_view commandName = head.substr(0, head.find('/'));
  const Command& command = findCommand(commandName);
  const Arguments arguments{head.substr(std::min(commandName.size() + 1, head.size())),
                            trim(line.substr(head.size()))};
  const bool needsText = !command.usage.empty() && !command.usage.starts_with(" [");
  if ((head != commandName && !command.usage.starts_with("[/")) ||
      (arguments.text.empty() ? needsText : command.usage.empty()))
    throw InputError(fmt::format("usage: {}{}", command.name, command.usage));
  std::string output = command.handler(state_, arguments);
  repeatCommand_ = command.isRepeatable ? line : "";
  return output;
}

} // namespace clsim::debugger
