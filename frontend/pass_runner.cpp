#include "frontend/pass_runner.hpp"

#include "frontend/llvm_versions.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/MemorySSA.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ProfileSummaryInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ScopedNoAliasAA.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/ADCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>
#include <llvm/Transforms/Scalar/JumpThreading.h>
#include <llvm/Transforms/Scalar/LICM.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>
#include <llvm/Transforms/Scalar/LoopRotation.h>
#include <llvm/Transforms/Scalar/SCCP.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/Scalarizer.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>

namespace clsim {
namespace {

template <class... Analysis>
void registerAnalyses(llvm::FunctionAnalysisManager& analyses) {
  (analyses.registerPass([] { return Analysis(); }), ...);
}

/// Registers only the analyses that the passes below require. llvm::PassBuilder would link in every LLVM
/// pass.
class PassRunner {
public:
  explicit PassRunner(llvm::TargetIRAnalysis target = {}) {
    llvm::AAManager aliasAnalyses;
    aliasAnalyses.registerFunctionAnalysis<llvm::ScopedNoAliasAA>();
    aliasAnalyses.registerFunctionAnalysis<llvm::TypeBasedAA>();
    aliasAnalyses.registerFunctionAnalysis<llvm::BasicAA>();
    functionAnalyses_.registerPass([&] { return aliasAnalyses; });
    functionAnalyses_.registerPass([&] { return target; });
    registerAnalyses<llvm::PassInstrumentationAnalysis, llvm::DominatorTreeAnalysis,
                     llvm::PostDominatorTreeAnalysis, llvm::TargetLibraryAnalysis, llvm::AssumptionAnalysis,
                     llvm::ScopedNoAliasAA, llvm::TypeBasedAA, llvm::BasicAA, llvm::MemorySSAAnalysis,
                     llvm::LazyValueAnalysis, llvm::LoopAnalysis, llvm::BranchProbabilityAnalysis,
                     llvm::BlockFrequencyAnalysis, llvm::ScalarEvolutionAnalysis,
                     llvm::OptimizationRemarkEmitterAnalysis>(functionAnalyses_);
    registerNewerAnalyses(functionAnalyses_);
    functionAnalyses_.registerPass([&] { return llvm::ModuleAnalysisManagerFunctionProxy(moduleAnalyses_); });
    functionAnalyses_.registerPass([&] { return llvm::LoopAnalysisManagerFunctionProxy(loopAnalyses_); });
    loopAnalyses_.registerPass([&] { return llvm::FunctionAnalysisManagerLoopProxy(functionAnalyses_); });
    loopAnalyses_.registerPass([] { return llvm::PassInstrumentationAnalysis(); });
    moduleAnalyses_.registerPass([] { return llvm::ProfileSummaryAnalysis(); });
  }

  template <class... Pass>
  void run(llvm::Function& function, Pass... pass) {
    (functionAnalyses_.invalidate(function, pass.run(function, functionAnalyses_)), ...);
  }

private:
  llvm::ModuleAnalysisManager moduleAnalyses_;
  llvm::LoopAnalysisManager loopAnalyses_;
  llvm::FunctionAnalysisManager functionAnalyses_;
};

} // namespace

void runScalarizer(llvm::Function& function) {
  PassRunner().run(function, llvm::ScalarizerPass());
}

void optimizeForHost(llvm::Function& function, const llvm::TargetMachine& target) {
  PassRunner runner(target.getTargetIRAnalysis());
  // Jump threading connects each outcome of an inlined check directly to the code that handles it.
  runner.run(function, llvm::SROAPass(llvm::SROAOptions::PreserveCFG), llvm::SCCPPass(), llvm::EarlyCSEPass(),
             llvm::ADCEPass(), llvm::SimplifyCFGPass(), llvm::JumpThreadingPass(), llvm::EarlyCSEPass(true));
  runner.run(function, llvm::InstCombinePass(),
             llvm::createFunctionToLoopPassAdaptor(llvm::LoopRotatePass(), true),
             llvm::createFunctionToLoopPassAdaptor(llvm::LICMPass(llvm::LICMOptions()), true),
             llvm::SimplifyCFGPass());
}

void runSimplifiers(llvm::Function& function) {
  PassRunner().run(function, llvm::SCCPPass(), llvm::EarlyCSEPass(), llvm::ADCEPass(),
                   llvm::SimplifyCFGPass(), llvm::InstSimplifyPass());
}

} // namespace clsim
