#include "features/check/oracle.hpp"

#include "clsim/error.hpp"
#include "core/text.hpp"
#include "simulator/executable.hpp"
#include "simulator/request/prepared_launch.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

std::optional<std::size_t> findParameterIndex(const KernelSignature& kernel, const std::string& name) {
  const auto found = std::ranges::find(kernel.parameters, name, &Parameter::name);
  return found != kernel.parameters.end() ? std::optional(found - kernel.parameters.begin()) : std::nullopt;
}

PreparedLaunch prepareReference(const Reference& reference, const Launch& originalLaunch) {
  LaunchRequest request = reference.request;
  const KernelSignature& kernel = reference.program.getKernel(request.kernel);
  if (request.global.empty() ||
      request.global == originalLaunch.range.trimToDimensions(originalLaunch.range.global)) {
    request.global = originalLaunch.range.trimToDimensions(originalLaunch.range.global);
    request.offset = originalLaunch.range.trimToDimensions(originalLaunch.range.offset);
    if (request.local.empty() && !kernel.requiredGroupSize)
      request.local = originalLaunch.range.trimToDimensions(originalLaunch.range.local);
  }
  const Launch copy = originalLaunch.clone();
  bool sharesBuffer = false;
  for (const Parameter& parameter : kernel.parameters)
    if (const auto index = findParameterIndex(originalLaunch.getSignature(), parameter.name)) {
      request.boundArguments[parameter.name] = copy.arguments[*index];
      sharesBuffer = sharesBuffer || findBuffer(copy.arguments[*index]) != nullptr;
    }
  if (!sharesBuffer)
    throw InputError(fmt::format("the reference '{}' has no buffer of the same name as one of '{}'",
                                 kernel.name, originalLaunch.kernel));
  PreparedLaunch prepared = prepareRequest(request, reference.program);
  if (!reference.request.boundArguments.empty())
    prepared.launch = prepared.launch.clone();
  return prepared;
}

Finding makeWrongValueFinding(const Launch& launch, std::string message, std::string_view details) {
  const SourceRange& location = launch.getSignature().declaration;
  Finding finding{.kind = FindingKind::WrongValue,
                  .message = std::move(message),
                  .locations = {location},
                  .labels = {{location}},
                  .notes = {{.text = std::string(trim(details))}},
                  .effect = Effect::ChangesResults};
  launch.program.getExecutable(launch.kernel).getFingerprinter().assignFingerprint(finding);
  return finding;
}

} // namespace

Reference makeReference(const LaunchRequest& request, const Program& program, const std::string& kernel) {
  return {{.kernel = program.getKernel(kernel).name, .options = request.options}, program};
}

std::vector<std::string> ResultOracle::serializeOptions() const {
  std::vector<std::string> args;
  if (reference)
    args.push_back("--reference=" + reference->request.kernel);
  if (tolerance != 0)
    args.push_back(fmt::format("--tolerance={}", tolerance));
  return args;
}

std::optional<Gap> findReferenceGap(const LaunchReport& reference) {
  const RunResult& result = reference.result;
  if (result.status == RunStatus::Completed && !result.hasErrors())
    return std::nullopt;
  std::string reason = fmt::format("did not complete: {}", getName(result.status));
  if (const Finding* error = result.findings.data(); result.hasErrors())
    reason = fmt::format("has an error at {}:{}: {} [{}]", error->locations.at(0).file,
                         error->locations[0].line, error->message, getName(error->kind));
  return Gap{GapKind::FaultyReference,
             fmt::format("nothing was compared, since the reference '{}' {}", reference.kernel, reason)};
}

void compareWithReference(const LaunchReport& reference, const LaunchReport& actual, const Launch& launch,
                          double tolerance, CommandResult& result) {
  std::string mismatches;
  bool wasCompared = false;
  for (const BufferView& expected : reference.buffers) {
    const auto buffer = std::ranges::find(actual.buffers, expected.name, &BufferView::name);
    if (!expected.written || buffer == actual.buffers.end())
      continue;
    wasCompared = true;
    mismatches += describeMismatches(*buffer, expected.size(), [&](std::uint64_t index) {
      return expected[index].poison ? ExpectedValue()
                                    : ExpectedValue::withTolerance(expected[index], tolerance);
    });
  }
  if (!mismatches.empty())
    result.findings.insert(
        result.findings.begin(),
        makeWrongValueFinding(
            launch, fmt::format("'{}' computes different values from '{}'", launch.kernel, reference.kernel),
            fmt::format("compared with '{}', {}", reference.kernel, mismatches)));
  if (!wasCompared && std::ranges::any_of(actual.buffers, &BufferView::written))
    result.addGap(
        GapKind::FaultyReference,
        fmt::format(
            "nothing was compared, since the reference '{}' wrote no buffer that '{}' has by the same name",
            reference.kernel, launch.kernel));
}

RunStatus runOracle(const ResultOracle& oracle, const Launch& originalLaunch, const RunOptions& options,
                    const RunControl& control, RunResult& original, CommandResult& result) {
  const auto isNewError = [&](const Finding& finding) {
    return finding.severity == Severity::Error &&
           (oracle.baseline == nullptr || !oracle.baseline->contains(finding));
  };
  if ((!oracle.reference && !oracle.expectation) || !options.checks.contains(FindingKind::WrongValue) ||
      original.status != RunStatus::Completed || std::ranges::any_of(original.findings, isNewError))
    return RunStatus::Completed;
  const std::vector<Parameter>& parameters = originalLaunch.getSignature().parameters;
  std::optional<LaunchReport> reference;
  if (oracle.reference) {
    PreparedLaunch prepared = prepareReference(*oracle.reference, originalLaunch);
    RunOptions& referenceOptions = prepared.request.options;
    referenceOptions.maxSteps = std::min(referenceOptions.maxSteps, options.maxSteps);
    referenceOptions.threads = options.threads;
    reference = makeReport(prepared.launch, run(prepared.launch, referenceOptions, {control}));
    if (const std::optional<Gap> gap = findReferenceGap(*reference)) {
      if (reference->result.status == RunStatus::Interrupted)
        result.addLaunchStatus(reference->kernel, RunStatus::Interrupted);
      result.addGap(gap->kind, gap->message);
      return reference->result.status;
    }
    for (std::size_t i = 0; i < parameters.size(); ++i)
      if (const auto index = findParameterIndex(prepared.launch.getSignature(), parameters[i].name))
        original.inferredSizes[i] =
            std::max(original.inferredSizes[i], reference->result.inferredSizes[*index]);
  }
  Launch launch = originalLaunch.clone();
  setInferredSizes(launch, original.inferredSizes);
  const LaunchReport actual = makeReport(launch, run(launch, options, {control}));
  result.addLaunchStatus(launch.kernel, actual.result.status);
  if (actual.result.status != RunStatus::Completed)
    return actual.result.status;
  if (reference) {
    // An auto-sized buffer is compared only up to the length that the reference used.
    LaunchReport trimmed = actual;
    for (BufferView& view : trimmed.buffers)
      if (const auto other = std::ranges::find(reference->buffers, view.name, &BufferView::name);
          other != reference->buffers.end() &&
          isAutoSized(originalLaunch.arguments[getParameterIndex(originalLaunch.getSignature(), view.name)]))
        view.bytes = view.bytes.first(std::min(view.bytes.size(), other->bytes.size()));
    compareWithReference(*reference, trimmed, launch, oracle.tolerance, result);
  }
  if (oracle.expectation && std::ranges::count(result.findings, FindingKind::WrongValue, &Finding::kind) == 0)
    if (const std::string text = oracle.expectation(actual); !text.empty())
      result.findings.push_back(makeWrongValueFinding(
          launch, fmt::format("'{}' does not compute what is expected", launch.kernel), text));
  return RunStatus::Completed;
}

} // namespace clsim
