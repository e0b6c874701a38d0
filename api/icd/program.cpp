#include "api/icd/program.hpp"

#include "api/icd/entry.hpp"
#include "api/icd/platform.hpp"
#include "api/icd/reporter.hpp"
#include "clsim/error.hpp"
#include "frontend/spirv/translator.hpp"

namespace clsim::icd {
namespace {

cl_program createProgramWithSource(cl_context context, cl_uint count, const char** strings,
                                   const std::size_t* lengths) {
  const auto program = std::make_shared<ProgramObject>();
  program->context = Context::fromHandle(context).getSharedPtr();
  requireNonEmptyList(count, static_cast<const void*>(strings), "strings");
  std::string text;
  for (cl_uint i = 0; i < count; ++i) {
    requireNotNull(strings[i], fmt::format("strings[{}]", i));
    std::string_view sourceString =
        lengths != nullptr && lengths[i] != 0 ? std::string_view(strings[i], lengths[i]) : strings[i];
    // Hosts often include the null terminator in a string's length.
    text += sourceString.substr(0, sourceString.find_last_not_of('\0') + 1);
  }
  program->source = std::move(text);
  return program->retainForHost();
}

cl_program createProgramWithBinary(cl_context context, cl_uint count, const cl_device_id* devices,
                                   const std::size_t* lengths, const unsigned char** binaries,
                                   cl_int* statuses) {
  const auto program = std::make_shared<ProgramObject>();
  program->context = Context::fromHandle(context).getSharedPtr();
  requireNonEmptyList(count, static_cast<const void*>(devices), "device_list");
  requireDevices(count, devices);
  requireNotNull(lengths, "lengths");
  requireNotNull(static_cast<const void*>(binaries), "binaries");
  const auto setStatuses = [&](cl_int status) {
    std::fill_n(statuses, statuses != nullptr ? count : 0, status);
  };
  setStatuses(CL_INVALID_VALUE);
  requireNonEmptyList(lengths[0], binaries[0], "binaries[0]");
  try {
    program->binary = ProgramBinary::decode({reinterpret_cast<const char*>(binaries[0]), lengths[0]});
  } catch (const InputError& error) {
    setStatuses(CL_INVALID_BINARY);
    throwRuntimeFailure(CLSIM_CODE(INVALID_BINARY), "{}", error.what());
  }
  setStatuses(CL_SUCCESS);
  return program->retainForHost();
}

cl_program createProgramWithBuiltInKernels(cl_context context, cl_uint count, const cl_device_id* devices,
                                           const char* /*names*/) {
  Context::fromHandle(context);
  requireDevices(count, devices);
  throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "the device has no built-in kernels");
}

void getBuildInfo(cl_program handle, cl_device_id device, cl_uint name, std::size_t capacity, void* value,
                  std::size_t* size) {
  const ProgramObject& program = ProgramObject::fromHandle(handle);
  requireDevice(device);
  const Query query(name, capacity, value, size);
  switch (name) {
  case CL_PROGRAM_BUILD_STATUS:
    return query.writeValue<cl_build_status>(program.status);
  case CL_PROGRAM_BUILD_OPTIONS:
    return query.writeString(program.options);
  case CL_PROGRAM_BUILD_LOG:
    return query.writeString(program.log);
  case CL_PROGRAM_BINARY_TYPE:
    return query.writeValue<cl_program_binary_type>(program.binary.type);
  case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
    return query.writeValue<std::size_t>(program.built ? program.built->code.getGlobalVariableSize() : 0);
  default:
    query.rejectUnknownName();
  }
}

std::string joinKernelNames(const Program& code) {
  std::string names;
  for (const KernelSignature& kernel : code.getKernels())
    names.append(names.empty() ? "" : ";").append(kernel.name);
  return names;
}

} // namespace

std::size_t ProgramObject::getLeakKey() const {
  return std::hash<std::string>()(source.value_or("") + il.value_or("") + binary.encode() + options);
}

void ProgramObject::answerQuery(const Query& query) const {
  switch (query.getName()) {
  case CL_PROGRAM_REFERENCE_COUNT:
    return query.writeValue<cl_uint>(getHostReferenceCount());
  case CL_PROGRAM_CONTEXT:
    return query.writeValue<cl_context>(context->getHandle());
  case CL_PROGRAM_NUM_DEVICES:
    return query.writeValue<cl_uint>(1);
  case CL_PROGRAM_DEVICES:
    return query.writeValue<cl_device_id>(getDevice());
  case CL_PROGRAM_SOURCE:
    return query.writeString(source.value_or(""));
  case CL_PROGRAM_IL:
    return il ? query.writeList(std::vector(il->begin(), il->end())) : query.writeEmpty();
  case CL_PROGRAM_BINARY_SIZES:
    return query.writeValue<std::size_t>(binary.encode().size());
  case CL_PROGRAM_BINARIES:
    if (auto* const* destinations = static_cast<char**>(query.reserveResult(sizeof(char*))))
      if (destinations[0] != nullptr)
        std::ranges::copy(binary.encode(), destinations[0]);
    return;
  case CL_PROGRAM_NUM_KERNELS:
    return query.writeValue<std::size_t>(requireBuilt()->code.getKernels().size());
  case CL_PROGRAM_KERNEL_NAMES:
    return query.writeString(joinKernelNames(requireBuilt()->code));
  case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
  case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
    return query.writeValue<cl_bool>(CL_FALSE);
  default:
    query.rejectUnknownName();
  }
}

const std::shared_ptr<const BuiltProgram>& ProgramObject::requireBuilt() const {
  if (!built)
    throwInvalidUsage(CLSIM_CODE(INVALID_PROGRAM_EXECUTABLE), "{}",
                      status == CL_BUILD_ERROR ? "the program's build failed"
                                               : "the program has not been built");
  return built;
}

std::string getSourceName(const std::string& text) {
  auto& numbers = getSingleton<std::map<std::size_t, std::uint64_t>>();
  const auto [entry, isNew] = numbers.try_emplace(std::hash<std::string>()(text), numbers.size() + 1);
  return fmt::format("program-{}.{}", formatUniqueNumber(entry->second),
                     spirv::isModule(text) ? "spv" : "cl");
}

void addProgramEntries(cl_icd_dispatch& table) {
  CLSIM_ENTRY(clCreateProgramWithSource, createProgramWithSource);
  CLSIM_ENTRY(clCreateProgramWithBinary, createProgramWithBinary);
  CLSIM_ENTRY(clCreateProgramWithBuiltInKernels, createProgramWithBuiltInKernels);
  CLSIM_ENTRY(clRetainProgram, ProgramObject::retainHandle);
  CLSIM_ENTRY(clReleaseProgram, ProgramObject::releaseHandle);
  CLSIM_ENTRY(clGetProgramInfo, getInfo<ProgramObject>);
  CLSIM_ENTRY(clGetProgramBuildInfo, getBuildInfo);
}

} // namespace clsim::icd
