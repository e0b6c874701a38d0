#include "simulator/run.hpp"

#include "simulator/executable.hpp"
#include "simulator/launch_run.hpp"
#include "simulator/reordering/validation.hpp"

namespace clsim {
namespace {

bool mayOverlap(const Argument& left, const Argument& right) {
  if (std::holds_alternative<SvmArgument>(left) && std::holds_alternative<SvmArgument>(right))
    return true;
  const auto* first = std::get_if<BufferArgument>(&left);
  const auto* second = std::get_if<BufferArgument>(&right);
  return first != nullptr && second != nullptr && first->memory && first->memory == second->memory &&
         first->offset < second->offset + second->getByteCount() &&
         second->offset < first->offset + first->getByteCount();
}

bool mayViolateRestrict(const Launch& launch) {
  const KernelModel& kernel = launch.program.getExecutable(launch.kernel).getModel();
  for (std::size_t i = 0; kernel.usesRestrict && i < launch.arguments.size(); ++i)
    for (std::size_t j = 0; j < launch.arguments.size(); ++j)
      if (i != j && kernel.objects[kernel.parameterObjects[i]].mayBeWritten &&
          mayOverlap(launch.arguments[i], launch.arguments[j]))
        return true;
  return false;
}

} // namespace

RunResult run(const Launch& launch, const RunOptions& options, const RunRequest& request) {
  validateLaunch(launch, options);
  RunRequest resolvedRequest = request;
  std::optional<Reorderings> validReorderings;
  if (request.reorderings == nullptr)
    resolvedRequest.reorderings = &(validReorderings = validateReorderings(launch, options, request.control));
  // Resolved on first use, since `pct` and `adversarial` need a profiling run that the sequential fast path
  // does not.
  PolicyFactory policyFactory;
  const PolicyFactory makePolicy = [&] {
    return (policyFactory ? policyFactory : policyFactory = resolveSchedule(launch, options))();
  };

  // These checks need instrumentation that most launches should not pay for, so each gets a separate run that
  // is rolled back.
  RunOptions remainingOptions = options;
  RunResult instrumentedResults;
  const auto runInstrumented = [&](FindingKind kind, Instrumentation instrumentation) {
    Launch instrumentedLaunch = launch;
    instrumentedLaunch.program = launch.program.withInstrumentation(instrumentation);
    RunOptions instrumentedOptions = options;
    instrumentedOptions.checks = CheckSet::makeNone();
    instrumentedOptions.checks.add(kind);
    instrumentedOptions.threads = 1;
    const RunRequest instrumentedRequest{.control = {request.control.interrupt},
                                         .writeMode = WriteMode::Rollback,
                                         .reorderings = resolvedRequest.reorderings};
    instrumentedResults = runResolved(instrumentedLaunch, instrumentedOptions, instrumentedRequest,
                                      makePolicy, instrumentedResults);
    remainingOptions.checks.remove(kind);
  };
  if (options.checks.contains(FindingKind::NotANumber))
    runInstrumented(FindingKind::NotANumber, Instrumentation::NanOrigins);
  if (options.checks.contains(FindingKind::Aliasing) && mayViolateRestrict(launch))
    runInstrumented(FindingKind::Aliasing, Instrumentation::SharedBuffers);
  return runResolved(launch, remainingOptions, resolvedRequest, makePolicy, instrumentedResults);
}

} // namespace clsim
