// `clsim debug`: records a launch, and runs the debugger's commands interactively or from a script.

#include "cli/launch_flags.hpp"
#include "cli/terminal.hpp"
#include "features/debugger/session.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/verdict/finalize.hpp"

#include <clocale>
#include <csignal>
#include <cstdio>
#include <cstring>

#include <editline/readline.h>
#include <fmt/core.h>
#include <unistd.h>

namespace clsim::cli {
namespace {

using debugger::Session;

constexpr const char* kPrompt = "(clsim) ";

volatile std::sig_atomic_t lineWasCancelled = 0;

/// Returns the `index`th command name that starts with `prefix`, or null. libedit calls this with increasing
/// `index` until it returns null, and frees each result.
char* getNthCompletion(const char* prefix, int index) {
  for (const std::string& name : Session::getCommandNames())
    if (name.starts_with(prefix) && index-- == 0)
      return strdup(name.c_str());
  return nullptr;
}

void setUpLineEditing() {
  std::setlocale(LC_CTYPE, ""); // NOLINT(concurrency-mt-unsafe): no other thread runs.
  rl_readline_name = "clsim";
  rl_attempted_completion_function = [](const char* prefix, int start, int /*end*/) -> char** {
    rl_attempted_completion_over = 1;
    return start == 0 ? rl_completion_matches(prefix, getNthCompletion) : nullptr;
  };
  // No SA_RESTART, so that Ctrl-C interrupts readline().
  struct sigaction action{};
  action.sa_handler = [](int) { lineWasCancelled = 1; };
  sigaction(SIGINT, &action, nullptr);
}

void runRepl(Session& session) {
  setUpLineEditing();
  print("Type 'help' for the commands.\n");
  while (!session.hasQuit()) {
    lineWasCancelled = 0;
    const std::unique_ptr<char, decltype(&std::free)> line(readline(kPrompt), &std::free);
    if (!line) {
      print("\n");
      if (lineWasCancelled == 0)
        return;
      continue;
    }
    const bool isEmpty = trim(line.get()).empty();
    if (!isEmpty)
      add_history(line.get());
    std::string output;
    try {
      output = session.execute(std::string(isEmpty ? session.getRepeatCommand() : line.get()));
    } catch (const InputError& error) {
      output = fmt::format("{} {}\n", getStdoutStyle().applyColor(TextColor::Error, "error:"),
                           escapeControlCharacters(error.what()));
    }
    print(output);
  }
}

/// Echoes and executes each line of `script`. The first failing command throws, with `scriptName` and its
/// line number.
void runScript(Session& session, std::string_view script, const std::string& scriptName) {
  unsigned lineNumber = 0;
  for (const std::string_view untrimmed : splitLines(script)) {
    const std::string_view line = trim(untrimmed);
    ++lineNumber;
    if (line.empty() || line.starts_with('#') || session.hasQuit())
      continue;
    print(kPrompt + escapeControlCharacters(line) + "\n");
    print(withErrorContext(fmt::format("{}:{}", scriptName, lineNumber),
                           [&] { return session.execute(line); }));
  }
}

class DebugCommand : public Command {
public:
  void declareOptions(CommandSyntax& syntax) override {
    launch_.declareOptions(syntax);
    syntax.add("script", "FILE", script_, "Read commands from this file instead of standard input");
    syntax.add("group", "N", groups_, "Record only this work-group, by linear id; all of them still run");
  }

  CommandResult execute() override {
    const bool isInteractive = script_.empty() && isatty(STDIN_FILENO) != 0;
    const std::string script = isInteractive ? "" : readTextFile(script_.empty() ? "/dev/stdin" : script_);
    PreparedLaunch prepared = prepareAndPrintLog(launch_.makeRequest());
    debugger::RecordingFilter filter;
    for (const std::string& group : groups_)
      filter.groups.insert(static_cast<GroupId>(withErrorContext(
          "--group", [&] { return parseCount(group, 0, prepared.launch.range.getGroupCount() - 1); })));
    ProgressBar progressBar("work-groups");
    filter.control = progressBar.makeRunControl();
    inferBufferSizes(prepared, filter.control);
    const debugger::Recording recording(prepared.launch, prepared.request.options, filter);
    progressBar.clear();
    if (wasInterrupted())
      printError("clsim: interrupted; the recording is incomplete\n");

    Session session(recording, getStdoutStyle());
    const LaunchReport report = makeReport(prepared, prepared.launch, recording.getResult());
    CommandResult result = makeCommandResult(prepared, report);
    finalizeFindings(result);
    print(renderDefaults(report.defaults, getStdoutStyle()));
    print(session.renderInitialStatus());
    if (isInteractive)
      runRepl(session);
    else
      runScript(session, script, script_.empty() ? "standard input" : script_);
    return result;
  }

private:
  LaunchFlags launch_;
  std::string script_;
  std::vector<std::string> groups_;
};

const CommandRegistration<DebugCommand>
    kDebug("debug", "Step through a launch or a saved run, forwards and backwards", R"(
clsim debug kernel.cl --global 10 --local 2
clsim debug bug.clrun --script commands.txt
clsim debug kernel.cl --global 1024x1024 --local 16x16 --group 70)");

} // namespace
} // namespace clsim::cli
