// Runs the manual's commands in a directory that mirrors the project root. A `console` block must match its
// commands' output, and an `sh` block must only run. A `bash` block is skipped, since it builds or needs
// root.

#include "core/text.hpp"
#include "simulator/io/files.hpp"
#include "tests/support/support.hpp"
#include "tests/support/tools.hpp"

#include <filesystem>

namespace clsim {
namespace {

std::vector<std::string> listManualPages() {
  std::vector<std::string> paths = {"README.md", "CONTRIBUTING.md", "CHANGELOG.md"};
  for (const auto& entry : std::filesystem::directory_iterator(getProjectPath("docs")))
    if (entry.path().extension() == ".md")
      paths.push_back("docs/" + entry.path().filename().string());
  std::ranges::sort(paths);
  return paths;
}

class ManualPage : public ::testing::TestWithParam<std::string> {
protected:
  ManualPage() { workspace_.runShell("ln -s \"$PROJECT\"/{examples,tests} ."); }

  std::string runCommand(const std::string& command) const {
    const ProcessResult result = workspace_.runShell(command);
    EXPECT_LE(result.status, 1) << command << '\n' << result.err;
    return result.out;
  }

private:
  TempWorkspace workspace_;
};

TEST_P(ManualPage, CommandsRunAndMatchOutput) {
  const std::string page = readFile(getProjectPath(GetParam()));
  if (page.find("\nclsim diff ") != std::string::npos) {
    CLSIM_NEEDS(kPocl);
  }
  std::string rewritten;
  std::string command;
  std::string_view fence;
  for (const std::string_view line : splitLines(page)) {
    const bool isFence = line.starts_with("```");
    const bool isPrompt = fence == "```console" && line.starts_with("$ ");
    if (fence != "```console" || isFence || isPrompt)
      rewritten.append(line) += '\n';
    if (isPrompt)
      rewritten += runCommand(std::string(line.substr(2)));
    if (isFence)
      fence = line;
    else if (fence == "```sh")
      command.append(line) += '\n';
    if (!command.empty() && !line.ends_with('\\'))
      runCommand(std::exchange(command, ""));
  }
  EXPECT_TRUE(matchesSnapshot(rewritten, GetParam()));
}

INSTANTIATE_TEST_SUITE_P(Manual, ManualPage, ::testing::ValuesIn(listManualPages()));

} // namespace
} // namespace clsim
