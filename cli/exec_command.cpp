// `clsim exec`: runs a host program with clsim as its OpenCL platform.

#include "api/host-report/host_program.hpp"
#include "cli/command.hpp"

#include <csignal>

#include <fmt/core.h>

namespace clsim::cli {
namespace {

class ExecCommand : public Command {
public:
  void declareOptions(CommandSyntax& syntax) override {
    // The options are only collected here, not applied: those from the environment must precede them, and the
    // ICD parses the combined list.
    HostOptions unused;
    OptionTable table;
    declareHostOptions(table, unused);
    for (const OptionInfo& option : table.getOptions())
      syntax.add(option, [this, name = option.name](const std::string& value) {
        optionArgs_.push_back(fmt::format("--{}={}", name, value));
      });
    syntax.operands.add("PROGRAM", "", programArgs_, "The program and its arguments, after --");
  }

  CommandResult execute() override {
    std::vector<std::string> args = getHostArgsFromEnvironment();
    args.insert(args.end(), optionArgs_.begin(), optionArgs_.end());
    CommandResult result = HostProgram(args).runCommand(programArgs_);
    if (result.programStatus == 128 + SIGINT &&
        std::ranges::count(result.gaps, GapKind::Interrupted, &Gap::kind) > 0) {
      // Terminate by SIGINT too, since a shell aborts its script only in that case.
      std::signal(SIGINT, SIG_DFL);
      std::raise(SIGINT);
    }
    return result;
  }

private:
  std::vector<std::string> optionArgs_;
  std::vector<std::string> programArgs_;
};

const CommandRegistration<ExecCommand>
    kExec("exec", "Run an unmodified host program, with clsim as its only OpenCL platform",
          "clsim exec -- ./app\n"
          "clsim exec --warp 32 -- python3 app.py\n"
          "clsim exec --capture launches --log findings.sarif --format sarif -- make check");

} // namespace
} // namespace clsim::cli
