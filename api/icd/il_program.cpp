// Programs created from SPIR-V.

#include "api/icd/engine_call.hpp"
#include "api/icd/entry.hpp"
#include "api/icd/program.hpp"
#include "api/icd/reporter.hpp"
#include "clsim/error.hpp"
#include "frontend/spirv/translator.hpp"

#include <cstring>

namespace clsim::icd {
namespace {

cl_program createProgramWithIl(cl_context context, const void* il, std::size_t length) {
  const auto program = std::make_shared<ProgramObject>();
  program->context = Context::fromHandle(context).getSharedPtr();
  requireNonEmptyList(length, il, "il");
  const std::string& module = program->il.emplace(static_cast<const char*>(il), length);
  try {
    const auto sizes = callEngine([&] { return spirv::listSpecializationConstants(module, "il"); });
    program->constantSizes.insert(sizes.begin(), sizes.end());
  } catch (const spirv::UnreadableModuleError& error) {
    reportNoVerdict(error.what());
    throwErrorCode(CLSIM_CODE(INVALID_VALUE));
  } catch (const InputError& error) {
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "{}", error.what());
  } catch (const Unsupported& error) {
    reportNoVerdict(error.what());
    throwErrorCode(CLSIM_CODE(INVALID_OPERATION));
  }
  return program->retainForHost();
}

void setSpecializationConstant(cl_program handle, cl_uint id, std::size_t size, const void* value) {
  ProgramObject& program = ProgramObject::fromHandle(handle);
  if (!program.il)
    throwInvalidUsage(CLSIM_CODE(INVALID_PROGRAM), "the program was not made from SPIR-V");
  const auto constant = program.constantSizes.find(id);
  // Not invalid usage: runtimes set a constant in every module, without knowing which modules have it.
  if (constant == program.constantSizes.end())
    throwRuntimeFailure(CLSIM_CODE(INVALID_SPEC_ID), "the module has no specialization constant {}", id);
  requireNotNull(value, "spec_value");
  if (size != constant->second || size > sizeof(std::uint64_t))
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "spec_size is {}, but constant {} has a size of {}", size,
                      id, constant->second);
  spirv::Specialization specialization{id, static_cast<unsigned>(size)};
  std::memcpy(&specialization.bits, value, size);
  program.specializations[id] = specialization.toOption();
}

} // namespace

void addIlProgramEntries(cl_icd_dispatch& table) {
  CLSIM_ENTRY(clCreateProgramWithIL, createProgramWithIl);
  CLSIM_ENTRY(clSetProgramSpecializationConstant, setSpecializationConstant);
}

} // namespace clsim::icd
