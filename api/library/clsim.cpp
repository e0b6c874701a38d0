// Implements the public C++ API that include/clsim declares.

#include "clsim/clsim.hpp"

#include "features/check/render.hpp"
#include "features/search/render.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/report/text.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/verdict/finalize.hpp"

#include <fmt/ranges.h>

namespace clsim {
namespace {

/// Throws InputError unless the host's data fits `parameter`. Signedness may differ, as between an `int`
/// literal and a `uint` parameter, but a float never matches an integer.
void checkType(const Parameter& parameter, bool isValue, std::size_t byteCount,
               std::optional<Scalar> hostScalar) {
  if (parameter.kind != (isValue ? Parameter::Kind::Value : Parameter::Kind::Pointer) ||
      parameter.space == AddressSpace::Local)
    throw InputError(fmt::format("a '{}' cannot take {}", parameter.typeName,
                                 isValue ? "a scalar or struct value" : "the host's memory"));
  const DataType& type = *parameter.type;
  const bool isNumeric = type.kind == DataType::Kind::Scalar || type.kind == DataType::Kind::Vector;
  if (hostScalar && isNumeric) {
    // The host has no half type, and stores its bits in an integer.
    const bool isFloat = getScalarInfo(type.scalar).isFloat && type.scalar != Scalar::Half;
    if (getScalarInfo(*hostScalar).bytes != getScalarInfo(type.scalar).bytes ||
        getScalarInfo(*hostScalar).isFloat != isFloat)
      throw InputError(fmt::format("the kernel takes '{}', but the host gives '{}'", type.name,
                                   getScalarInfo(*hostScalar).name));
  }
  if (byteCount == 0 || type.size == 0 || (isValue ? byteCount != type.size : byteCount % type.size != 0))
    throw InputError(
        fmt::format("a '{}' has {} bytes, but the host gives {}", type.name, type.size, byteCount));
}

bool spansOverlap(std::span<const std::byte> first, std::span<const std::byte> second) {
  return std::less()(first.data(), second.data() + second.size()) &&
         std::less()(second.data(), first.data() + first.size());
}

Report toPublicReport(const LaunchReport& report, const CommandResult& result) {
  return {
      .kernel = report.kernel,
      .result = {report.result.status, result.findings, result.suppressedCount, report.result.printfOutput},
      .buffers = report.buffers,
      .gaps = result.gaps,
      .isClean = getExitStatus(result) == ExitStatus::Clean};
}

SearchReport toSearchReport(CommandResult result, const LaunchRequest& request, std::uint64_t runCount,
                            const std::string& text) {
  finalizeFindings(result, {.suppressions = request.options.suppressions});
  SearchReport report{.runs = runCount,
                      .suppressed = result.suppressedCount,
                      .gaps = result.gaps,
                      .isClean = getExitStatus(result) == ExitStatus::Clean,
                      .text = text + renderText(result)};
  for (const Finding& finding : result.findings)
    report.findings.push_back({finding, result.witnesses[finding.witnessIndex].replay.value()});
  return report;
}

std::vector<BufferView> selectWrittenBuffers(std::vector<BufferView> buffers) {
  std::erase_if(buffers, [](const BufferView& buffer) { return !buffer.written; });
  return buffers;
}

} // namespace

struct Kernel::Impl {
  LaunchRequest request;
  std::map<std::string, Binding, std::less<>> bindings;
  std::optional<Program> program;
  std::vector<BuildRequest> compiledUnits; ///< The units that `program` was compiled from.

  const Program& getProgram() {
    if (std::vector<BuildRequest> units = request.getBuildRequests(); units != compiledUnits) {
      program = compileRequest(request);
      compiledUnits = std::move(units);
    }
    return *program;
  }

  /// Returns a copy of `request` whose bound arguments hold the current contents of `bindings`.
  LaunchRequest getBoundRequest();
};

LaunchRequest Kernel::Impl::getBoundRequest() {
  const KernelSignature& kernel = getProgram().getKernel(request.kernel);
  LaunchRequest boundRequest = request;
  for (const auto& [name, binding] : bindings) {
    const bool isValue = !binding.value.empty();
    const auto* scalar = std::ranges::find_if(kScalars, [type = binding.type](const ScalarInfo& row) {
      return row.bytes == type.bytes && row.isFloat == type.isFloat && row.isSigned == type.isSigned;
    });
    const Parameter& parameter = kernel.parameters[getParameterIndex(kernel, name)];
    withErrorContext(quote(name), [&] {
      checkType(parameter, isValue, isValue ? binding.value.size() : binding.input.size(),
                scalar != kScalars.end() ? std::optional(scalar->scalar) : std::nullopt);
    });

    // The same memory bound to two parameters becomes one buffer, so that races between them are detected.
    const auto aliasedBinding = std::ranges::find_if(
        bindings, [&](const auto& other) { return spansOverlap(other.second.input, binding.input); });
    if (isValue)
      boundRequest.boundArguments[name] = ValueArgument{binding.value};
    else if (aliasedBinding->first == name)
      boundRequest.boundArguments[name] = BufferArgument{Allocation::createFromBytes(binding.input)};
    else if (aliasedBinding->second.input.data() == binding.input.data() &&
             aliasedBinding->second.input.size() == binding.input.size())
      boundRequest.boundArguments[name] = boundRequest.boundArguments[aliasedBinding->first];
    else
      throw Unsupported(
          fmt::format("'{}' and '{}' are bound to memory that partly overlaps", aliasedBinding->first, name));
  }
  return boundRequest;
}

Kernel::Kernel() : impl_(std::make_unique<Impl>()) {}

Kernel::Kernel(const Kernel& other) : impl_(std::make_unique<Impl>(*other.impl_)) {}

Kernel& Kernel::operator=(const Kernel& other) {
  if (this != &other)
    *impl_ = *other.impl_;
  return *this;
}

Kernel::~Kernel() = default;

Kernel Kernel::fromFile(const std::string& path, std::string name) {
  Kernel kernel;
  kernel.impl_->request = openRequest(path);
  if (!name.empty())
    kernel.impl_->request.kernel = std::move(name);
  return kernel;
}

Kernel Kernel::fromSource(std::string source, std::string name) {
  Kernel kernel;
  kernel.impl_->request = {.units = {{.fileName = "source.cl", .text = std::move(source)}},
                           .kernel = std::move(name)};
  return kernel;
}

Kernel& Kernel::global(const std::vector<std::uint64_t>& sizes) {
  return set("global", fmt::to_string(fmt::join(sizes, ",")));
}

Kernel& Kernel::local(const std::vector<std::uint64_t>& sizes) {
  return set("local", fmt::to_string(fmt::join(sizes, ",")));
}

Kernel& Kernel::set(std::string_view option, std::string_view value) {
  setOption(impl_->request, option, value);
  return *this;
}

Kernel& Kernel::arg(std::string_view parameter, std::string_view value) {
  impl_->bindings.erase(std::string(parameter));
  return set("arg", fmt::format("{}={}", parameter, value));
}

Kernel& Kernel::addBinding(std::string_view parameter, Binding binding) {
  std::erase_if(impl_->request.values, [&](const auto& value) { return value.first == parameter; });
  impl_->bindings.insert_or_assign(std::string(parameter), std::move(binding));
  return *this;
}

Report Kernel::run() {
  const PreparedLaunch prepared = prepareRequest(impl_->getBoundRequest(), impl_->getProgram());
  LaunchReport launch = runAndReport(prepared);
  CommandResult result = makeCommandResult(prepared, launch);
  finalizeFindings(result);
  for (const auto& [name, binding] : impl_->bindings)
    if (!binding.output.empty())
      findBuffer(prepared.request.boundArguments.at(name))->memory->exportTo(binding.output, 0);
  Report report = toPublicReport(launch, result);
  launch.buffers = selectWrittenBuffers(launch.buffers);
  report.text = joinSections({renderLaunch(launch), renderText(result)});
  return report;
}

ExploreResult Kernel::explore(const SearchLimits& limits) {
  PreparedLaunch prepared = prepareRequest(impl_->getBoundRequest(), impl_->getProgram());
  inferBufferSizes(prepared);
  const Exploration exploration =
      clsim::explore(prepared.launch, prepared.request.options, {limits.runs, limits.seconds});
  CommandResult result;
  addExploration(result, prepared, exploration);
  const std::string outcomes =
      renderOutcomes(exploration,
                     selectWrittenBuffers(exploration.outcomes.empty() ? std::vector<BufferView>()
                                                                       : exploration.outcomes[0].buffers),
                     true);
  return {toSearchReport(std::move(result), prepared.request, exploration.runCount, outcomes),
          exploration.outcomes, exploration.exhaustive};
}

CheckResult Kernel::check(const SearchLimits& limits, const Oracle& oracle) {
  ResultOracle resultOracle{.tolerance = oracle.tolerance};
  if (oracle.reference)
    resultOracle.reference = {oracle.reference->impl_->getBoundRequest(),
                              oracle.reference->impl_->getProgram()};
  if (oracle.expectation)
    resultOracle.expectation = [&](const LaunchReport& report) {
      return oracle.expectation(toPublicReport(report, {.findings = report.result.findings}));
    };
  const LaunchRequest request = impl_->getBoundRequest();
  CommandResult result;
  const KernelCheckResult checkResult =
      clsim::check(request, impl_->getProgram(), {limits.runs, limits.seconds}, resultOracle, result);
  return {toSearchReport(std::move(result), request, checkResult.runCount,
                         renderSearchSummary({&checkResult, 1}) + "\n")};
}

Oracle Kernel::asReference(double tolerance) {
  // The oracle may outlive the bound memory, so it gets copies.
  const auto reference = std::make_shared<Kernel>(*this);
  reference->impl_->request = reference->impl_->getBoundRequest();
  reference->impl_->bindings.clear();
  return {reference, tolerance};
}

bool SearchReport::hasErrors() const {
  return containsError(getFindings(*this));
}

std::vector<Finding> getFindings(const Report& report) {
  return report.result.findings;
}

std::vector<Finding> getFindings(const SearchReport& report) {
  std::vector<Finding> findings;
  for (const SearchFinding& searchFinding : report.findings)
    findings.push_back(searchFinding.finding);
  return findings;
}

} // namespace clsim
