// `clsim unpack`: extracts a saved run into its source, its inputs and a test file.

#include "cli/launch_flags.hpp"
#include "cli/terminal.hpp"
#include "features/kernel-tests/unpack.hpp"
#include "simulator/io/files.hpp"
#include "simulator/request/saved_run.hpp"

namespace clsim::cli {
namespace {

class UnpackCommand final : public Command {
public:
  void declareOptions(CommandSyntax& syntax) override {
    syntax.operands.add("RUN", "", path_, "A saved run, written by --save or --capture");
    syntax.operands.add("DIR", "", outputDirectory_, "A new or empty directory");
  }

  CommandResult execute() override {
    const PreparedLaunch savedRun = prepareAndPrintLog(decodeSavedRun(readFile(path_), path_));
    ProgressBar progressBar("work-groups");
    const std::vector<std::string> writtenPaths =
        unpackSavedRun(savedRun, outputDirectory_, progressBar.makeRunControl());
    progressBar.clear();
    for (const std::string& path : writtenPaths)
      print(escapeControlCharacters(path) + "\n");
    return {};
  }

private:
  std::string path_;
  std::string outputDirectory_;
};

const CommandRegistration<UnpackCommand> kUnpack("unpack",
                                                 "Write out a saved run's source, its inputs and a test file",
                                                 "clsim unpack small.clrun bug");

} // namespace
} // namespace clsim::cli
