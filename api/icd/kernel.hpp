#pragma once

// The object behind a `cl_kernel`.

#include "api/icd/memory_object.hpp"
#include "api/icd/program.hpp"
#include "runtime/argument.hpp"

#include <variant>

namespace clsim::icd {

/// The value that the host set for a parameter: unset, a final value, or a memory object. A kernel does not
/// keep its memory objects alive.
using KernelArgument = std::variant<std::monostate, Argument, std::weak_ptr<MemoryObject>>;

struct Kernel : TypedObject<Kernel, cl_kernel> {
  static constexpr ObjectKind kKind{"kernel", CLSIM_CODE(INVALID_KERNEL), "clReleaseKernel"};

  void answerQuery(const Query& query) const;
  [[nodiscard]] std::size_t getLeakKey() const override {
    return program->getLeakKey() ^ std::hash<std::string>()(signature->name);
  }
  /// Returns the parameter at `index`. Throws ApiError if it is out of range.
  [[nodiscard]] const Parameter& getParameter(cl_uint index) const;
  /// Returns text such as "argument 2 ('out') of 'scan'".
  [[nodiscard]] std::string describeArgument(std::size_t index) const;

  std::shared_ptr<ProgramObject> program;
  std::shared_ptr<const BuiltProgram> built;
  const KernelSignature* signature = nullptr; ///< Owned by `built`.
  std::vector<KernelArgument> arguments;
  std::vector<CallRef> setArgCalls; ///< Recorded only for arguments whose size a finding may refer to.
  std::vector<const void*> indirectSvmPointers; ///< From CL_KERNEL_EXEC_INFO_SVM_PTRS.
};

} // namespace clsim::icd
