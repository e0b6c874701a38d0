#pragma once

// The ICD exposes clsim as an OpenCL driver for unmodified host programs. It validates each call against the
// specification, and runs launches on the simulator (launch_command.hpp).
//
// Each OpenCL function is implemented as a C++ function that returns its result and throws ApiError.
// CLSIM_ENTRY wraps it for the dispatch table: the wrapper takes the API lock, and converts exceptions to
// error codes and findings.

#include "api/icd/api_error.hpp"
#include "api/icd/api_lock.hpp"
#include "api/icd/host/access_monitor.hpp"
#include "api/icd/host/threads.hpp"

#include <algorithm>
#include <array>

namespace clsim::icd {

/// Reports the exception being handled as a failure of `function`, and returns its error code.
cl_int reportCurrentException(std::string_view function) noexcept;

/// Runs `body` as the OpenCL call `function`, and returns its error code. Always inlined, so that the return
/// address is in the host program.
template <class Body>
[[gnu::always_inline]] inline cl_int runApiCall(std::string_view function, const Body& body) noexcept {
  const HostThread::CallScope callScope;
  const CurrentCall call(function, __builtin_return_address(0));
  const ApiLock lock;
  cl_int code = CL_SUCCESS;
  try {
    body();
  } catch (...) {
    code = reportCurrentException(function);
  }
  AccessMonitor::reportViolations();
  return code;
}

template <class T>
void storeIfNotNull(T* destination, std::type_identity_t<T> value) {
  if (destination != nullptr)
    *destination = value;
}

/// A string literal that can be a template argument.
template <std::size_t N>
struct EntryName {
  // NOLINTNEXTLINE(google-explicit-constructor,modernize-avoid-c-arrays): made from a string literal.
  constexpr EntryName(const char (&name)[N]) { std::copy_n(name, N, text.begin()); }
  std::array<char, N> text{};
};

/// `call` is the dispatch table entry that runs `function` as the OpenCL function `name`.
template <EntryName name, auto function>
struct Entry;

template <EntryName name, class... Args, void (*function)(Args...)>
struct Entry<name, function> {
  static cl_int call(Args... args) {
    return runApiCall(name.text.data(), [&] { function(args...); });
  }
};

/// A function that returns a pointer stores its error code through an additional parameter.
template <EntryName name, class Result, class... Args, Result* (*function)(Args...)>
struct Entry<name, function> {
  static Result* call(Args... args, cl_int* errorCode) {
    Result* result = nullptr;
    storeIfNotNull(errorCode, runApiCall(name.text.data(), [&] { result = function(args...); }));
    return result;
  }
};

#define CLSIM_ENTRY(name, ...) table.name = &Entry<#name, &__VA_ARGS__>::call

/// Returns the table that the first word of every handle points to.
const cl_icd_dispatch& getDispatchTable();

void addPlatformEntries(cl_icd_dispatch& table);
void addDeviceEntries(cl_icd_dispatch& table);
void addContextEntries(cl_icd_dispatch& table);
void addQueueEntries(cl_icd_dispatch& table);
void addEventEntries(cl_icd_dispatch& table);
void addMemoryObjectEntries(cl_icd_dispatch& table);
void addImageEntries(cl_icd_dispatch& table);
void addSamplerEntries(cl_icd_dispatch& table);
void addTransferEntries(cl_icd_dispatch& table);
void addMappingEntries(cl_icd_dispatch& table);
void addSvmEntries(cl_icd_dispatch& table);
void addProgramEntries(cl_icd_dispatch& table);
void addIlProgramEntries(cl_icd_dispatch& table);
void addBuildEntries(cl_icd_dispatch& table);
void addKernelEntries(cl_icd_dispatch& table);
void addKernelInfoEntries(cl_icd_dispatch& table);
void addLaunchEntries(cl_icd_dispatch& table);
void addUnsupportedFeatureEntries(cl_icd_dispatch& table);

/// Returns clGetKernelSuggestedLocalWorkSize, which the OpenCL 3.0 headers declare only as an extension
/// function.
void* getSuggestedLocalSizeEntry();

} // namespace clsim::icd
