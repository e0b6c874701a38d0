// Creating kernels and setting their arguments.

#include "api/icd/kernel.hpp"

#include "api/icd/entry.hpp"
#include "api/icd/host_layouts.hpp"
#include "api/icd/sampler.hpp"
#include "simulator/parsing/parse_utils.hpp"

namespace clsim::icd {
namespace {

cl_kernel makeKernel(ProgramObject& program, const KernelSignature& signature) {
  const auto kernel = std::make_shared<Kernel>();
  kernel->program = program.getSharedPtr();
  kernel->built = program.built;
  kernel->signature = &signature;
  kernel->arguments.resize(signature.parameters.size());
  kernel->setArgCalls.resize(signature.parameters.size());
  return kernel->retainForHost();
}

cl_kernel createKernel(cl_program handle, const char* name) {
  ProgramObject& program = ProgramObject::fromHandle(handle);
  const std::vector<KernelSignature>& kernels = program.requireBuilt()->code.getKernels();
  requireNotNull(name, "kernel_name");
  std::vector<std::string> names;
  for (const KernelSignature& kernel : kernels) {
    if (kernel.name == name)
      return makeKernel(program, kernel);
    names.push_back(kernel.name);
  }
  // Not invalid usage: PyOpenCL tries every attribute looked up on a program as a kernel name. pytest and
  // IPython look up names such as `__test__`, which are not misspelled kernels.
  if (*name == '_')
    throwErrorCode(CLSIM_CODE(INVALID_KERNEL_NAME));
  throwRuntimeFailure(CLSIM_CODE(INVALID_KERNEL_NAME), "the program has no kernel {}{}", quote(name),
                      names.empty() ? "" : "; " + suggestAlternatives(name, names));
}

void createKernelsInProgram(cl_program handle, cl_uint capacity, cl_kernel* kernels, cl_uint* count) {
  ProgramObject& program = ProgramObject::fromHandle(handle);
  const std::vector<KernelSignature>& signatures = program.requireBuilt()->code.getKernels();
  if (kernels != nullptr) {
    if (capacity < signatures.size())
      throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "the program has {} kernels, but there is room for {}",
                        signatures.size(), capacity);
    std::ranges::transform(signatures, kernels,
                           [&](const KernelSignature& signature) { return makeKernel(program, signature); });
  }
  storeIfNotNull(count, static_cast<cl_uint>(signatures.size()));
}

cl_kernel cloneKernel(cl_kernel handle) {
  const Kernel& original = Kernel::fromHandle(handle);
  Kernel& clone = Kernel::fromHandle(makeKernel(*original.program, *original.signature));
  clone.arguments = original.arguments;
  clone.setArgCalls = original.setArgCalls;
  clone.indirectSvmPointers = original.indirectSvmPointers;
  return clone.getHandle();
}

/// Validates and converts the `arg_size` and `arg_value` of clSetKernelArg for one parameter.
class ArgumentReader {
public:
  ArgumentReader(const Kernel& kernel, cl_uint index, std::size_t size, const void* value)
      : kernel_(kernel), index_(index), parameter_(kernel.getParameter(index)), size_(size), value_(value) {}

  [[nodiscard]] KernelArgument readArgument() const {
    switch (parameter_.kind) {
    case Parameter::Kind::Value:
      return readValue();
    case Parameter::Kind::Pointer:
      return parameter_.space == AddressSpace::Local ? readLocalSize() : readBuffer();
    case Parameter::Kind::Image:
      return readImage();
    case Parameter::Kind::Sampler:
      return SamplerObject::fromHandle(readHandle<cl_sampler>()).value;
    }
    return {};
  }

private:
  [[noreturn]] void rejectArgument(ErrorCode code, std::string_view reason, std::string detail = {}) const {
    throw ApiError(
        code, ApiError::ErrorCategory::InvalidUsage,
        fmt::format("{} has type '{}', {}", kernel_.describeArgument(index_), parameter_.typeName, reason),
        std::move(detail));
  }

  [[nodiscard]] std::string describeSizeMismatch(std::size_t size) const {
    return fmt::format("which takes {} bytes, but {} are given", size, size_);
  }

  void requireValue(std::size_t size) const {
    if (value_ == nullptr)
      rejectArgument(CLSIM_CODE(INVALID_ARG_VALUE), "but 'arg_value' is null");
    requireSize(size);
  }

  void requireSize(std::size_t size) const {
    if (size_ != size)
      rejectArgument(CLSIM_CODE(INVALID_ARG_SIZE), describeSizeMismatch(size));
  }

  template <class Handle>
  [[nodiscard]] Handle readHandle() const {
    requireValue(sizeof(Handle)); // NOLINT(bugprone-sizeof-expression)
    Handle handle = nullptr;
    std::memcpy(static_cast<void*>(&handle), value_, size_);
    return handle;
  }

  [[nodiscard]] KernelArgument readValue() const {
    const DataType& type = *parameter_.type;
    if (value_ != nullptr && size_ != type.size && isLayoutErrorProne(type)) {
      const std::string hostLayout = inferHostLayout(type, size_);
      rejectArgument(CLSIM_CODE(INVALID_ARG_SIZE), describeSizeMismatch(type.size),
                     describeKernelLayout(type) + (hostLayout.empty() ? "" : "; " + hostLayout));
    }
    requireValue(type.size);
    const auto* bytes = static_cast<const std::byte*>(value_);
    return ValueArgument{{bytes, bytes + size_}};
  }

  [[nodiscard]] KernelArgument readLocalSize() const {
    if (value_ != nullptr)
      rejectArgument(CLSIM_CODE(INVALID_ARG_VALUE),
                     "in __local memory, so it takes only a size, and 'arg_value' must be null");
    return LocalArgument{size_};
  }

  [[nodiscard]] KernelArgument readBuffer() const {
    requireSize(sizeof(void*));
    if (value_ == nullptr || readHandle<cl_mem>() == nullptr)
      return BufferArgument{};
    return MemoryObject::getBuffer(readHandle<cl_mem>(), *kernel_.program->context).getSharedPtr();
  }

  [[nodiscard]] KernelArgument readImage() const {
    MemoryObject& image = MemoryObject::getImage(readHandle<cl_mem>(), *kernel_.program->context);
    if (image.getImageLayout().shape != parameter_.imageShape)
      rejectArgument(CLSIM_CODE(INVALID_ARG_VALUE), "but the image is of another type");
    if (parameter_.imageAccess != AccessMode::ReadOnly && (image.flags & CL_MEM_READ_ONLY) != 0)
      rejectArgument(CLSIM_CODE(INVALID_ARG_VALUE), "for writing, but the image is CL_MEM_READ_ONLY");
    if (parameter_.imageAccess != AccessMode::WriteOnly && (image.flags & CL_MEM_WRITE_ONLY) != 0)
      rejectArgument(CLSIM_CODE(INVALID_ARG_VALUE), "for reading, but the image is CL_MEM_WRITE_ONLY");
    return image.getSharedPtr();
  }

  const Kernel& kernel_;
  cl_uint index_;
  const Parameter& parameter_;
  std::size_t size_;
  const void* value_;
};

void setArgument(cl_kernel handle, cl_uint index, std::size_t size, const void* value) {
  Kernel& kernel = Kernel::fromHandle(handle);
  KernelArgument argument = ArgumentReader(kernel, index, size, value).readArgument();
  kernel.arguments[index] = std::move(argument);
  // Recording the call unwinds the stack, which costs more than the rest of this function.
  if (const Parameter& parameter = kernel.getParameter(index);
      parameter.kind == Parameter::Kind::Pointer &&
      (parameter.space == AddressSpace::Local || isLayoutErrorProne(*parameter.type)))
    kernel.setArgCalls[index] = CurrentCall::getCall();
}

void setSvmArgument(cl_kernel handle, cl_uint index, const void* address) {
  Kernel& kernel = Kernel::fromHandle(handle);
  const Parameter& parameter = kernel.getParameter(index);
  if (parameter.kind != Parameter::Kind::Pointer || parameter.space == AddressSpace::Local)
    throwInvalidUsage(CLSIM_CODE(INVALID_ARG_VALUE), "{} is not a __global or __constant pointer",
                      kernel.describeArgument(index));
  kernel.arguments[index] = address != nullptr ? Argument(SvmArgument{address}) : BufferArgument{};
}

void setExecInfo(cl_kernel handle, cl_kernel_exec_info name, std::size_t size, const void* value) {
  Kernel& kernel = Kernel::fromHandle(handle);
  requireNotNull(value, "param_value");
  if (name == CL_KERNEL_EXEC_INFO_SVM_PTRS && size % sizeof(void*) == 0) {
    const auto* pointers = static_cast<const void* const*>(value);
    kernel.indirectSvmPointers.assign(pointers, pointers + size / sizeof(void*));
  } else if (name != CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM || size != sizeof(cl_bool)) {
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "there is no setting {:#x} that takes {} bytes", name, size);
  } else if (*static_cast<const cl_bool*>(value) != CL_FALSE) {
    throwRuntimeFailure(CLSIM_CODE(INVALID_OPERATION),
                        "the device has only coarse-grained shared virtual memory");
  }
}

} // namespace

const Parameter& Kernel::getParameter(cl_uint index) const {
  if (index >= arguments.size())
    throwInvalidUsage(CLSIM_CODE(INVALID_ARG_INDEX), "'{}' has no argument {}: it takes {}, counted from 0",
                      signature->name, index, arguments.size());
  return signature->parameters[index];
}

std::string Kernel::describeArgument(std::size_t index) const {
  return fmt::format("argument {} ('{}') of '{}'", index, signature->parameters[index].name, signature->name);
}

void addKernelEntries(cl_icd_dispatch& table) {
  CLSIM_ENTRY(clCreateKernel, createKernel);
  CLSIM_ENTRY(clCreateKernelsInProgram, createKernelsInProgram);
  CLSIM_ENTRY(clCloneKernel, cloneKernel);
  CLSIM_ENTRY(clRetainKernel, Kernel::retainHandle);
  CLSIM_ENTRY(clReleaseKernel, Kernel::releaseHandle);
  CLSIM_ENTRY(clSetKernelArg, setArgument);
  CLSIM_ENTRY(clSetKernelArgSVMPointer, setSvmArgument);
  CLSIM_ENTRY(clSetKernelExecInfo, setExecInfo);
}

} // namespace clsim::icd
