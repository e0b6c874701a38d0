#pragma once

// Generates relocatable machine code with LLVM, and loads it with the ORC linker.

#include <llvm/Support/Error.h>

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace llvm {
class Function;
} // namespace llvm

namespace clsim {

/// Throws Unsupported if `error` is a failure.
void checkLlvmResult(llvm::Error error);

template <class T>
T checkLlvmResult(llvm::Expected<T> expected) {
  checkLlvmResult(expected.takeError());
  return std::move(*expected);
}

/// Returns the host's CPU name and features, which determine the output of generateMachineCode().
std::string describeProcessor();

/// Optimizes `function`, which must be the only definition in its module, and compiles it for the host. The
/// result contains no absolute address, so any process with this build of clsim can load it.
std::string generateMachineCode(llvm::Function& function);

/// A result of generateMachineCode(), loaded and linked against the clsim library.
class MachineCode {
public:
  /// Links `bytes` and looks up `functionName`. `addressTable` comes from RuntimeCalls::getAddressTable().
  MachineCode(llvm::StringRef bytes, llvm::StringRef functionName, std::vector<const void*> addressTable);
  ~MachineCode();

  [[nodiscard]] void* getEntry() const { return entry_; }
  /// Returns the function's stack usage, excluding its callees.
  [[nodiscard]] std::size_t getStackBytes() const { return stackBytes_; }

private:
  struct Linker;
  std::unique_ptr<Linker> linker_;
  std::vector<const void*> addressTable_;
  void* entry_ = nullptr;
  std::size_t stackBytes_ = 0;
};

} // namespace clsim
