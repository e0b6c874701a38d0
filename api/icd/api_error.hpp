#pragma once

// The exception that fails an OpenCL call, and the argument checks that entry points share.

#include <CL/cl_icd.h>
#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace clsim::icd {

/// An OpenCL error code and its name.
struct ErrorCode {
  cl_int value;
  std::string_view name;
};

/// Makes an ErrorCode from the name in OpenCL's header, without its `CL_`.
#define CLSIM_CODE(name) (::clsim::icd::ErrorCode{CL_##name, "CL_" #name})

/// The failure of an OpenCL call. The entry point converts it to an error code and an `api` finding.
///
/// The reason and the detail are hashed into that finding's fingerprint, so rewording them invalidates users'
/// baselines.
struct ApiError : std::runtime_error {
  enum class ErrorCategory : std::uint8_t {
    InvalidUsage,   ///< The specification forbids the call. Reported as an error.
    RuntimeFailure, ///< The call is valid but failed, as it may on any device. Reported as a warning.
    Unreported,     ///< The code is a normal result, or its cause was already reported.
  };

  ApiError(ErrorCode errorCode, ErrorCategory errorCategory, const std::string& reason,
           std::string detailText = {})
      : std::runtime_error(reason), code(errorCode), category(errorCategory), detail(std::move(detailText)) {}

  ErrorCode code;
  ErrorCategory category;
  std::string detail; ///< The text of a note in the finding, such as a build log. May be empty.
};

[[noreturn]] void throwApiError(ErrorCode code, ApiError::ErrorCategory category, const std::string& reason);

template <class... Args>
[[noreturn]] void throwInvalidUsage(ErrorCode code, fmt::format_string<const Args&...> reason,
                                    const Args&... args) {
  throwApiError(code, ApiError::ErrorCategory::InvalidUsage, fmt::format(reason, args...));
}

template <class... Args>
[[noreturn]] void throwRuntimeFailure(ErrorCode code, fmt::format_string<const Args&...> reason,
                                      const Args&... args) {
  throwApiError(code, ApiError::ErrorCategory::RuntimeFailure, fmt::format(reason, args...));
}

/// Fails the call with `code`, without reporting a finding.
[[noreturn]] inline void throwErrorCode(ErrorCode code) {
  throwApiError(code, ApiError::ErrorCategory::Unreported, "");
}

inline void requireNotNull(const void* pointer, std::string_view parameterName) {
  if (pointer == nullptr)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "'{}' is null", parameterName);
}

/// Throws unless `length` is 0 exactly when `list` is null.
inline void requireConsistentList(std::size_t length, const void* list, std::string_view parameterName,
                                  ErrorCode code = CLSIM_CODE(INVALID_VALUE)) {
  if ((length == 0) != (list == nullptr))
    throwInvalidUsage(code, "'{}' is {}, but its length is {}", parameterName,
                      list == nullptr ? "null" : "given", length);
}

inline void requireNonEmptyList(std::size_t length, const void* list, std::string_view parameterName) {
  requireNotNull(list, parameterName);
  requireConsistentList(length, list, parameterName);
}

inline void requireKnownFlags(cl_bitfield flags, cl_bitfield knownFlags, std::string_view parameterName) {
  if ((flags & ~knownFlags) != 0)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "'{}' has the bits {:#x}, which mean nothing here",
                      parameterName, flags & ~knownFlags);
}

template <class Function>
void requireCallback(Function* callback) {
  if (callback == nullptr)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "the callback is null");
}

template <class Function>
void requireCallbackForData(Function* callback, const void* userData) {
  if (callback == nullptr && userData != nullptr)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "'user_data' is given without a callback");
}

} // namespace clsim::icd
