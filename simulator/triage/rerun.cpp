#include "simulator/triage/rerun.hpp"

#include <cstring>

namespace clsim {

RunResult runAndRollBack(Launch launch, const RunOptions& options, RunRequest request) {
  // A run changes the size of an auto-sized buffer.
  if (std::ranges::any_of(launch.arguments, isAutoSized))
    launch = launch.clone();
  launch.program = launch.program.withFreshVariables();
  request.writeMode = WriteMode::RollbackHashed;
  return run(launch, options, request);
}

RunOptions withSchedule(Schedule schedule, RunOptions options) {
  options.schedule = schedule;
  options.choices.clear();
  return options;
}

std::optional<std::uint64_t> getIntegerArgument(const Launch& launch, std::size_t index) {
  const DataType* type = launch.getSignature().parameters[index].type.get();
  const auto* value = std::get_if<ValueArgument>(&launch.arguments[index]);
  if (value == nullptr || type->kind != DataType::Kind::Scalar || getScalarInfo(type->scalar).isFloat)
    return std::nullopt;
  Word bits = 0;
  std::memcpy(&bits, value->bytes.data(), value->bytes.size());
  return getScalarInfo(type->scalar).isSigned && signExtend(bits, getScalarInfo(type->scalar).bytes) < 0
             ? std::nullopt
             : std::optional(bits);
}

} // namespace clsim
