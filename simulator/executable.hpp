#pragma once

// The per-kernel state that a Program shares between launches.

#include "frontend/compiled_program.hpp"
#include "jit/jit.hpp"
#include "memory-model/allocation.hpp"
#include "runtime/execution.hpp"
#include "runtime/kernel_code.hpp"
#include "simulator/diagnosis/fingerprints.hpp"
#include "simulator/program.hpp"

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>

namespace clsim {

/// One kernel, with its code for each engine and the profile of its earlier launches. Thread-safe.
class Executable {
public:
  using Seconds = std::chrono::duration<double>;

  Executable(std::unique_ptr<LoweredKernel> lowered, const SourceFiles& sources,
             std::vector<Suppression> inlineSuppressions);

  [[nodiscard]] const KernelModel& getModel() const { return lowered_->getModel(); }
  [[nodiscard]] const std::vector<Suppression>& getInlineSuppressions() const { return inlineSuppressions_; }
  [[nodiscard]] Fingerprinter& getFingerprinter() { return fingerprinter_; }
  /// Whether the kernel can be compiled as loops over a group's work-items, without fibers.
  [[nodiscard]] bool canUseGroupLoops() const { return canUseGroupLoops_; }

  [[nodiscard]] const KernelCode& getInterpreterCode(CodeVariant variant);
  /// Returns the machine code for `mode`, or null until it has been loaded from the disk cache or compiled.
  [[nodiscard]] const KernelCode* findMachineCode(CodegenMode mode);
  /// Returns the machine code for `mode`, and compiles it if necessary. Throws Unsupported.
  const KernelCode& compileMachineCode(CodegenMode mode);

  // Engine::Auto gets machine code in two steps: it looks in the disk cache, and later compiles. It takes
  // each step once the time spent interpreting reaches that step's estimated cost.

  /// Returns the time left to interpret before advanceCompilation() is due. Call getInterpreterCode() first.
  [[nodiscard]] Seconds getInterpreterBudget(CodegenMode mode);
  void addInterpretedTime(CodegenMode mode, Seconds duration);
  void advanceCompilation(CodegenMode mode);

  /// Returns the initial shadow configuration of each object. It affects only the number of executions.
  [[nodiscard]] std::vector<ShadowConfig> getShadowConfigs();
  void saveShadowConfigs(const std::vector<ShadowConfig>& configs);

  /// Returns the race candidates in global memory of the previous launch, if that launch had a race.
  [[nodiscard]] RaceCandidateSet getLastRaceCandidates();
  void setLastRaceCandidates(RaceCandidateSet candidates);

  /// Whether the previous execution took long enough to amortize starting threads.
  std::atomic<bool> wasSlow = false;
  /// Whether measureCoverage() has measured a launch of this kernel.
  std::atomic<bool> hasCoverage = false;

private:
  struct Compilation {
    enum class Step : std::uint8_t { LookUpCache, Compile, None };

    std::unique_ptr<KernelCode> code;
    Step nextStep = Step::LookUpCache;
    CompileTimes estimates{};
    Seconds interpretedTime{};
  };

  std::unique_ptr<LoweredKernel> lowered_;
  std::vector<Suppression> inlineSuppressions_;
  Fingerprinter fingerprinter_;
  bool canUseGroupLoops_ = clsim::canUseGroupLoops(getModel());
  std::mutex mutex_;
  std::map<CodeVariant, std::unique_ptr<KernelCode>> interpreterCode_;
  std::map<CodegenMode, Compilation> compilations_;
  std::vector<ShadowConfig> shadowConfigs_;
  RaceCandidateSet lastRaceCandidates_;
};

/// The storage of a program's program-scope variables.
struct Program::Variables {
  /// Locked during a launch if `hasWritable` is set.
  std::mutex mutex;
  bool hasWritable = false;
  std::vector<std::shared_ptr<Allocation>> allocations;
};

} // namespace clsim
