#include "jit/machine_code.hpp"

#include "clsim/error.hpp"
#include "core/paths.hpp"
#include "frontend/llvm_versions.hpp"
#include "frontend/pass_runner.hpp"
#include "jit/runtime_calls.hpp"

#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <cstring>
#include <mutex>

namespace clsim {
namespace {

/// Covers the return address and the red zone, which LLVM's frame size excludes.
constexpr std::size_t kFrameOverheadBytes = 256;

// Full instruction selection makes the code about 10% faster, and the optimizing register allocator far more.
// Both are too slow for functions with more instructions than these thresholds.
constexpr unsigned kFastIselThreshold = 4000;
constexpr unsigned kFastRegAllocThreshold = 40'000;

std::unique_ptr<llvm::TargetMachine> createHostTarget(unsigned instructionCount) {
  static std::once_flag initializedFlag;
  std::call_once(initializedFlag, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
  llvm::orc::JITTargetMachineBuilder builder =
      checkLlvmResult(llvm::orc::JITTargetMachineBuilder::detectHost());
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  builder.setCodeGenOptLevel(instructionCount <= kFastRegAllocThreshold ? llvm::CodeGenOptLevel::Less
                                                                        : llvm::CodeGenOptLevel::None);
  builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  builder.getOptions().EnableFastISel = instructionCount > kFastIselThreshold;
  return checkLlvmResult(builder.createTargetMachine());
}

void recordFrameSize(const llvm::DiagnosticInfo* diagnostic, void* bytes) {
  if (const auto* frame = llvm::dyn_cast<llvm::DiagnosticInfoStackSize>(diagnostic))
    *static_cast<std::size_t*>(bytes) = frame->getStackSize();
}

} // namespace

void checkLlvmResult(llvm::Error error) {
  if (error)
    throw Unsupported("clsim cannot compile this kernel for this machine (try --engine interpreter): " +
                      llvm::toString(std::move(error)));
}

struct MachineCode::Linker {
  llvm::orc::ExecutionSession session{checkLlvmResult(createProcessControl())};
  llvm::orc::ObjectLinkingLayer layer{session};

  ~Linker() { llvm::consumeError(session.endSession()); }
};

std::string describeProcessor() {
  const llvm::orc::JITTargetMachineBuilder host =
      checkLlvmResult(llvm::orc::JITTargetMachineBuilder::detectHost());
  return host.getCPU() + host.getFeatures().getString();
}

// The result is an object file, followed by a word with the function's frame size.
std::string generateMachineCode(llvm::Function& function) {
  const std::unique_ptr<llvm::TargetMachine> target = createHostTarget(function.getInstructionCount());
  optimizeForHost(function, *target);

  // LLVM reports a frame's size only through its large-frame warning.
  std::size_t frameBytes = 0;
  function.addFnAttr("warn-stack-size", "0");
  function.getContext().setDiagnosticHandlerCallBack(recordFrameSize, &frameBytes);
  std::string bytes =
      checkLlvmResult(llvm::orc::SimpleCompiler(*target)(*function.getParent()))->getBuffer().str();
  return bytes.append(reinterpret_cast<const char*>(&frameBytes), sizeof frameBytes);
}

MachineCode::MachineCode(llvm::StringRef bytes, llvm::StringRef functionName,
                         std::vector<const void*> addressTable)
    : linker_(std::make_unique<Linker>()), addressTable_(std::move(addressTable)) {
  std::memcpy(&stackBytes_, bytes.take_back(sizeof stackBytes_).data(), sizeof stackBytes_);
  stackBytes_ += kFrameOverheadBytes;

  llvm::orc::JITDylib& library = linker_->session.createBareJITDylib("kernel");
  // Load the library by path: a host program that loads it as a driver keeps its symbols out of the global
  // scope.
  library.addGenerator(
      checkLlvmResult(llvm::orc::DynamicLibrarySearchGenerator::Load(getLibraryPath(), '\0')));
  checkLlvmResult(library.define(llvm::orc::absoluteSymbols(
      {{linker_->session.intern(RuntimeCalls::kTableName),
        {llvm::orc::ExecutorAddr::fromPtr(addressTable_.data()), llvm::JITSymbolFlags::Exported}}})));
  checkLlvmResult(
      linker_->layer.add(library, llvm::MemoryBuffer::getMemBufferCopy(bytes.drop_back(sizeof stackBytes_))));
  entry_ = checkLlvmResult(linker_->session.lookup({&library}, functionName)).getAddress().toPtr<void*>();
}

MachineCode::~MachineCode() = default;

} // namespace clsim
