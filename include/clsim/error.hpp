#pragma once

// The reasons why checking can be incomplete, and the exceptions of the C++ API.

#include <cstdint>
#include <stdexcept>
#include <string>

namespace clsim {

/// The reason for a Gap. The kinds before GuessedLength invalidate the verdict.
enum class GapKind : std::uint8_t {
  InvalidInput,
  OutputError,
  Unsupported,
  Interrupted,
  UnfinishedLaunch,
  FaultyReference,
  DeviceFailure,
  LostProcess,
  ProgramFailure,
  TooFewLaunches,
  GuessedLength,
  DisabledCheck,
  UncheckedKernel,
  UnreachedCode,
  PartialSearch,
  Unmonitored,
};

/// A part of the requested checking that was not performed.
struct Gap {
  GapKind kind = GapKind::Unsupported;
  std::string message;

  /// If true, the absence of findings proves nothing. If false, the gap only limits the verdict's scope.
  [[nodiscard]] bool losesVerdict() const;
  friend bool operator==(const Gap&, const Gap&) = default;
};

/// The exception for a Gap that prevents a report. A bug in the kernel is a Finding, never an Error.
class Error : public std::runtime_error {
public:
  Error(GapKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] Gap toGap() const { return {kind_, what()}; }

private:
  GapKind kind_;
};

/// Invalid usage, an invalid file or an impossible launch.
class InputError : public Error {
public:
  explicit InputError(const std::string& message) : Error(GapKind::InvalidInput, message) {}
};

/// A program that does not compile. The message is the compiler's log.
class CompileError : public InputError {
public:
  using InputError::InputError;
};

/// The input is valid, but needs a feature that clsim cannot simulate. The message names it.
class Unsupported : public Error {
public:
  explicit Unsupported(const std::string& message) : Error(GapKind::Unsupported, message) {}
};

} // namespace clsim
