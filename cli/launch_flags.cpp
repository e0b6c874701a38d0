#include "cli/launch_flags.hpp"

#include "cli/terminal.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <algorithm>

#include <unistd.h>

namespace clsim::cli {

void LaunchFlags::declareOptions(CommandSyntax& syntax) {
  using enum OptionTopic;
  syntax.operands.add("FILE", "", path_, "OpenCL C source, a saved run, or a .sim file");
  declareOptions(syntax, {Launch, Build, Arguments, Behavior, Performance});
  declareSourceOption(syntax);
}

void LaunchFlags::declareSourceOption(CommandSyntax& syntax) {
  syntax.add(
      {"source", "FILE", OptionTopic::Build, Arity::Single, "Replace a saved run's program with this file"},
      [this](const std::string& path) { sourcePath_ = path; });
}

void LaunchFlags::declareOptions(CommandSyntax& syntax, std::initializer_list<OptionTopic> topics) {
  for (const LaunchOption& option : getLaunchOptions())
    if (std::ranges::count(topics, option.topic) > 0)
      syntax.add(option, [this, name = option.name](const std::string& value) {
        optionValues_.emplace_back(name, value);
      });
}

LaunchRequest LaunchFlags::makeRequest() const {
  LaunchRequest request = openRequest(path_);
  applyTo(request);
  return request;
}

void LaunchFlags::applyTo(LaunchRequest& request) const {
  if (!sourcePath_.empty())
    withErrorContext("--source", [&] { replaceSource(request, sourcePath_); });
  for (const auto& [name, value] : optionValues_)
    setOption(request, name, value);
}

std::vector<std::string> LaunchFlags::serializeSourceOption() const {
  return sourcePath_.empty() ? std::vector<std::string>() : std::vector{"--source=" + sourcePath_};
}

bool LaunchFlags::hasOption(std::string_view option) const {
  return std::ranges::any_of(optionValues_, [&](const auto& entry) { return entry.first == option; });
}

Program compileAndPrintLog(const LaunchRequest& request) {
  Program program = compileRequest(request, TextStyle::detect(STDERR_FILENO).useColor);
  printCompilerLog(program.getLog());
  return program;
}

PreparedLaunch prepareAndPrintLog(const LaunchRequest& request) {
  return prepareRequest(request, compileAndPrintLog(request));
}

} // namespace clsim::cli
