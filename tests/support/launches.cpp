#include "tests/support/launches.hpp"

#include "simulator/parsing/parse_utils.hpp"
#include "simulator/report/json.hpp"
#include "simulator/request/launch_options.hpp"

#include <nlohmann/json.hpp>

namespace clsim {

PreparedLaunch prepareSource(std::string source, std::string_view options) {
  LaunchRequest request{.units = {{.fileName = "kernel.cl", .text = std::move(source)}}};
  setOptions(request, splitShellArgs(options));
  return prepareRequest(request);
}

PreparedLaunch prepareCase(const std::string& path, std::string_view options) {
  LaunchRequest request = openRequest(getProjectPath("tests/cases/" + path));
  setOptions(request, splitShellArgs(options));
  return prepareRequest(request);
}

LaunchRequest makeRequest(const TestCase& test) {
  const TestLaunch& launch = test.launches.at(0);
  LaunchRequest request = openRequest(launch.source);
  for (const auto& [name, values] : launch.options)
    for (const std::string& value : values)
      setOption(request, name, value);
  request.values.assign(launch.values.begin(), launch.values.end());
  return request;
}

SearchRun replayLaunch(const PreparedLaunch& launch, const std::vector<std::string>& options) {
  LaunchRequest request = launch.request;
  setOptions(request, options);
  const bool isSameProgram = request.fpContract == launch.request.fpContract;
  SearchRun searchRun{
      (isSameProgram ? prepareRequest(request, launch.launch.program) : prepareRequest(request)).launch};
  searchRun.result = run(searchRun.launch, request.options);
  return searchRun;
}

CommandResult runAndFinalize(const PreparedLaunch& prepared, const FinalizeOptions& options) {
  CommandResult result = makeCommandResult(prepared, runAndReport(prepared));
  finalizeFindings(result, options);
  return result;
}

std::string renderJson(const LaunchReport& report) {
  const RunResult& run = report.result;
  Json json = toJson(CommandResult{.kernel = report.kernel,
                                   .status = run.status,
                                   .findings = run.findings,
                                   .suppressedCount = run.suppressedCount});
  addLaunchKeys(json, report, toJson(std::span(report.buffers)));
  return clsim::renderJson(json);
}

std::string formatBufferValues(std::span<const BufferView> buffers, std::string_view name) {
  const BufferView& buffer = buffers[getBufferIndex(buffers, name)];
  std::vector<std::string> values;
  for (std::uint64_t index = 0; index < buffer.size(); ++index)
    values.push_back(formatNumber(buffer[index]));
  return join(values, ",");
}

} // namespace clsim
