#include "features/check/input_runner.hpp"

#include "clsim/error.hpp"
#include "features/check/input_format.hpp"
#include "features/check/oracle.hpp"
#include "features/check/repair.hpp"
#include "simulator/executable.hpp"
#include "simulator/parsing/value_parser.hpp"
#include "simulator/request/prepared_launch.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

// The initial launch runs under kInitialRunLimits. The others run under kMinRunLimits, raised to kGrowth
// times what the initial launch used.
constexpr RunLimits kInitialRunLimits{200'000'000, ~std::uint64_t{0} >> 8U, Allocation::kMaxBytes,
                                      Allocation::kMaxAutoSizedBytes};
constexpr RunLimits kMinRunLimits{200'000, 8192, 1U << 22U, 1U << 18U};
constexpr std::uint64_t kGrowth = 8;

// Costs, in probes.
constexpr std::uint64_t kLaunchCost = 500;
constexpr std::uint64_t kItemCost = 10;
constexpr std::uint64_t kOccurrenceCost = 10;
constexpr std::uint64_t kInterleavingCostFactor = 3;
constexpr std::uint64_t kBytesPerProbe = 32;

/// Returns the key under which a shard stores the inputs that reproduce `finding`. Errors sort first.
std::string formatCause(const Finding& finding) {
  return fmt::format("{}:{}:{}", getName(finding.severity), getName(finding.kind), finding.fingerprint());
}

std::uint64_t computeBufferBytes(const InputSpace& space, const Input& input, std::size_t parameter) {
  const ArgumentSpace& argument = space.getArguments()[parameter];
  const std::uint64_t elementCount = argument.length ? space.computeLength(input, parameter).value_or(0) : 0;
  return elementCount == 0 ? 0 : std::min(elementCount, Allocation::kMaxBytes) * argument.element->size;
}

} // namespace

CheckContext::CheckContext(const LaunchRequest& request, const Program& program, ResultOracle resultOracle,
                           const std::atomic<bool>* interrupt)
    : space(request, program), oracle(std::move(resultOracle)), initialInput(findInitialInput(space)),
      limits(kInitialRunLimits), model(program.withInstrumentation(Instrumentation::Probing)
                                           .getExecutable(space.getKernel().name)
                                           .getModel()) {
  InputRunner runner(*this, interrupt);
  const InputRun initialRun = runner.run(initialInput);
  if (initialRun.status == InputRun::Status::Rejected)
    throw InputError(initialRun.errorMessage);
  limits = kMinRunLimits;
  const auto raiseLimit = [](std::uint64_t& limit, std::uint64_t used) {
    limit = std::max(limit, kGrowth * used);
  };
  raiseLimit(limits.probeCount,
             initialRun.status == InputRun::Status::Finished ? runner.getFeedback().getProbeCount() : 0);
  raiseLimit(limits.itemCount, getVolume(initialInput.global));
  for (std::size_t i = 0; i < space.getArguments().size(); ++i)
    raiseLimit(limits.bytes, computeBufferBytes(space, initialInput, i));
  for (const std::uint64_t requiredBytes : initialRun.result.inferredSizes)
    raiseLimit(limits.autoSizedBytes, requiredBytes);
}

std::vector<std::string> InputRun::getCauses() const {
  std::vector<std::string> causes;
  std::ranges::transform(result.findings, std::back_inserter(causes), formatCause);
  for (const Gap& gap : gaps)
    causes.push_back(fmt::format("gap:{}", getName(gap.kind)));
  return causes;
}

const Finding* InputRun::findFinding(const std::string& cause) const {
  const auto found = std::ranges::find(result.findings, cause, formatCause);
  return found != result.findings.end() ? &*found : nullptr;
}

InputRunner::InputRunner(const CheckContext& context, const std::atomic<bool>* interrupt)
    : context_(context), space_(context.space), control_{interrupt},
      program_(space_.getProgram().withInstrumentation(Instrumentation::Probing)),
      request_(space_.getRequest()), cachedKeys_(space_.getArguments().size()) {
  request_.units.clear();
  request_.requirements.clear();
  // Copy the caller's buffers, which several threads must not write.
  Launch bound{program_};
  for (const auto& entry : request_.boundArguments)
    bound.arguments.push_back(entry.second);
  const Launch copies = bound.clone();
  for (auto copy = copies.arguments.begin(); auto& entry : request_.boundArguments)
    entry.second = *copy++;
}

bool InputRunner::isTooLarge(const Input& input) const {
  const Size3& global = input.global;
  bool isLarge = static_cast<Real>(global[0]) * global[1] * global[2] > context_.limits.itemCount ||
                 input.local[2] > resolveDeviceModel(request_.options).limits.groupDepth;
  for (std::size_t i = 0; i < space_.getArguments().size(); ++i)
    isLarge = isLarge || computeBufferBytes(space_, input, i) > context_.limits.bytes;
  return isLarge;
}

std::uint64_t InputRunner::prepareArguments(const Input& input, std::vector<std::string>& keys) {
  std::uint64_t generatedBytes = 0;
  request_.values.clear();
  for (std::size_t i = 0; i < space_.getArguments().size(); ++i) {
    const ArgumentSpace& argument = space_.getArguments()[i];
    const std::string& name = space_.getKernel().parameters[i].name;
    const std::string* provided = space_.getRequest().findValue(name);
    const std::optional<std::string> value = argument.variability != Variability::Fixed
                                                 ? formatArgument(space_, input, i)
                                             : provided != nullptr ? std::optional(*provided)
                                                                   : std::nullopt;
    const bool isCacheable = value && argument.isBuffer && !argument.original &&
                             !value->starts_with("same:") && !value->starts_with("saved");
    keys.push_back(isCacheable ? fmt::format("{} {}", *value, computeBufferBytes(space_, input, i)) : "");
    if (isCacheable && keys[i] == cachedKeys_[i])
      continue;
    if (!std::exchange(cachedKeys_[i], {}).empty())
      request_.boundArguments.erase(name);
    if (argument.isAutoSized()) {
      const std::shared_ptr<Allocation> memory = Allocation::createAutoSized(
          getBufferSize(1, *argument.element), makeAllocationInitializer(space_, i, *value));
      // Growing the buffer later would cost another execution.
      memory->resize(
          std::min(2 * getVolume(input.global) * argument.element->size, context_.limits.autoSizedBytes));
      request_.boundArguments[name] = BufferArgument{memory};
      cachedKeys_[i] = keys[i];
    } else if (value) {
      request_.values.emplace_back(name, *value);
    }
    generatedBytes +=
        argument.original ? argument.original->bytes.size() : computeBufferBytes(space_, input, i);
  }
  return generatedBytes;
}

/// Returns whether `finding` is an artifact of the generated input: an overrun of an auto-sized buffer, or an
/// infinite loop. A loop that waits for another work-item, by an atomic or volatile read of memory that the
/// search did not vary, is a real finding.
bool InputRunner::isCausedByInput(const Finding& finding, const Launch& launch, const Input& input) const {
  if (getDetails<BoundsDetails>(finding).overrun)
    return isAutoSized(launch.arguments[getDetails<BoundsDetails>(finding).overrun->parameter]);
  if (finding.kind != FindingKind::Deadlock)
    return false;
  const bool isPolling =
      std::any_of(context_.model.sites.begin(), context_.model.sites.end(), [&](const Site& site) {
        const MemorySite* access = asMemorySite(site);
        return access != nullptr && (access->isVolatile || site.is<op::Atomic>()) &&
               std::ranges::count(finding.locations, site.getLocation()) > 0;
      });
  for (std::size_t i = 0; i < input.arguments.size(); ++i) {
    const bool isVaried = space_.getArguments()[i].variability == Variability::Declared ||
                          input.arguments[i] != ArgumentValues{};
    if (isVaried && (!isPolling || finding.variable == space_.getKernel().parameters[i].name))
      return true;
  }
  return !isPolling && std::tie(input.global, input.local) !=
                           std::tie(context_.initialInput.global, context_.initialInput.local);
}

InputRun InputRunner::executeInput(const Input& input) {
  if (isTooLarge(input))
    return {.status = InputRun::Status::Truncated, .cost = kLaunchCost};
  setSizesAndSchedule(request_, space_, input);
  RunOptions& options = request_.options;
  options.threads = 1;
  options.maxSteps = std::min(options.maxSteps, context_.limits.probeCount);
  std::vector<std::string> keys;
  const std::uint64_t generatedBytes = prepareArguments(input, keys);
  const Launch launch = prepareRequest(request_, program_).launch;
  for (std::size_t i = 0; i < keys.size(); ++i)
    if (!keys[i].empty() && std::exchange(cachedKeys_[i], keys[i]).empty())
      request_.boundArguments[space_.getKernel().parameters[i].name] = launch.arguments[i];

  feedback_.beginLaunch(launch, context_.limits);
  // isCausedByInput() needs the deadlock finding even if the user disabled that check.
  RunOptions withDeadlocks = options;
  withDeadlocks.checks.add(FindingKind::Deadlock);
  RunResult result = clsim::run(
      launch, withDeadlocks, {.control = control_, .writeMode = WriteMode::Rollback, .probes = &feedback_});
  std::uint64_t cost = kLaunchCost + kItemCost * getVolume(input.global) + generatedBytes / kBytesPerProbe +
                       feedback_.getProbeCount();
  cost *= input.schedule > 1 ? kInterleavingCostFactor : 1;
  for (const Finding& finding : result.findings)
    cost += kLaunchCost + kOccurrenceCost * std::min(finding.count, feedback_.getProbeCount());
  if (result.status == RunStatus::Interrupted)
    return {.status = InputRun::Status::Interrupted};
  if (result.status == RunStatus::StepLimit ||
      std::ranges::any_of(result.findings,
                          [&](const Finding& finding) { return isCausedByInput(finding, launch, input); }))
    return {.status = InputRun::Status::Truncated, .cost = cost};
  std::erase_if(result.findings, [&](const Finding& finding) {
    return finding.kind == FindingKind::Deadlock && !options.checks.contains(finding.kind);
  });
  CommandResult oracleResult;
  const RunStatus oracleStatus = runOracle(context_.oracle, launch, options, control_, result, oracleResult);
  if (oracleStatus == RunStatus::Interrupted)
    return {.status = InputRun::Status::Interrupted};
  if (oracleStatus != RunStatus::Completed && input != context_.initialInput)
    return {.status = InputRun::Status::Truncated, .cost = cost};
  if (!result.hasErrors())
    oracleResult.addLaunchStatus(launch.kernel, result.status);
  std::ranges::move(oracleResult.findings, std::back_inserter(result.findings));
  return {.result = std::move(result), .cost = cost, .gaps = std::move(oracleResult.gaps)};
}

InputRun InputRunner::run(const Input& input) {
  try {
    return control_.isInterrupted() ? InputRun{.status = InputRun::Status::Interrupted} : executeInput(input);
  } catch (const InputError& error) {
    return {.status = InputRun::Status::Rejected, .cost = kLaunchCost, .errorMessage = error.what()};
  }
}

} // namespace clsim
