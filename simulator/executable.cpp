#include "simulator/executable.hpp"

#include "clsim/error.hpp"
#include "interpreter/interpreter.hpp"

namespace clsim {

Executable::Executable(std::unique_ptr<LoweredKernel> lowered, const SourceFiles& sources,
                       std::vector<Suppression> inlineSuppressions)
    : lowered_(std::move(lowered)), inlineSuppressions_(std::move(inlineSuppressions)),
      fingerprinter_(getModel().signature, sources) {
  for (const MemoryObject& object : getModel().objects)
    shadowConfigs_.push_back(
        {object.mayBeWritten, static_cast<std::uint8_t>(std::countr_zero(object.granuleSize))});
}

const KernelCode& Executable::getInterpreterCode(CodeVariant variant) {
  const std::scoped_lock guard(mutex_);
  std::unique_ptr<KernelCode>& code = interpreterCode_[variant];
  if (!code)
    lowered_->withCode(variant, [&](const llvm::Function& function) {
      code = decodeForInterpreter(function, getModel(), variant);
      for (const CodegenMode mode : {CodegenMode{variant, false}, CodegenMode{variant, true}})
        compilations_[mode].estimates = estimateCompileTimes(function, getModel(), mode);
    });
  return *code;
}

const KernelCode* Executable::findMachineCode(CodegenMode mode) {
  const std::scoped_lock guard(mutex_);
  return compilations_[mode].code.get();
}

const KernelCode& Executable::compileMachineCode(CodegenMode mode) {
  const std::scoped_lock guard(mutex_);
  Compilation& compilation = compilations_[mode];
  compilation.nextStep = Compilation::Step::None;
  if (!compilation.code)
    lowered_->withCode(mode.variant, [&](const llvm::Function& function) {
      compilation.code = compileForHost(function, getModel(), mode);
    });
  return *compilation.code;
}

Executable::Seconds Executable::getInterpreterBudget(CodegenMode mode) {
  const std::scoped_lock guard(mutex_);
  const auto& [code, nextStep, estimates, interpretedTime] = compilations_[mode];
  if (nextStep == Compilation::Step::None)
    return Seconds::max();
  return (nextStep == Compilation::Step::LookUpCache ? estimates.lookupTime : estimates.compileTime) -
         interpretedTime;
}

void Executable::addInterpretedTime(CodegenMode mode, Seconds duration) {
  const std::scoped_lock guard(mutex_);
  compilations_[mode].interpretedTime += duration;
}

void Executable::advanceCompilation(CodegenMode mode) {
  using enum Compilation::Step;
  const std::scoped_lock guard(mutex_);
  Compilation& compilation = compilations_[mode];
  const Compilation::Step step = std::exchange(compilation.nextStep, None);
  if (step == None)
    return;
  try {
    lowered_->withCode(mode.variant, [&](const llvm::Function& function) {
      compilation.code = (step == LookUpCache ? findCachedCode : compileForHost)(function, getModel(), mode);
    });
  } catch (const Unsupported&) {
    // Some systems forbid executable memory, so the kernel stays interpreted.
    return;
  }
  compilation.nextStep = compilation.code ? None : Compile;
}

std::vector<ShadowConfig> Executable::getShadowConfigs() {
  const std::scoped_lock guard(mutex_);
  return shadowConfigs_;
}

void Executable::saveShadowConfigs(const std::vector<ShadowConfig>& configs) {
  const std::scoped_lock guard(mutex_);
  for (std::size_t id = 0; id < shadowConfigs_.size(); ++id)
    shadowConfigs_[id] = {configs[id].mayBeWritten, configs[id].granuleShift};
}

RaceCandidateSet Executable::getLastRaceCandidates() {
  const std::scoped_lock guard(mutex_);
  return lastRaceCandidates_;
}

void Executable::setLastRaceCandidates(RaceCandidateSet candidates) {
  const std::scoped_lock guard(mutex_);
  lastRaceCandidates_ = std::move(candidates);
}

} // namespace clsim
