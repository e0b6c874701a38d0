#pragma once

// The inputs and results of a launch on a real device, as serializable data.

#include "clsim/location.hpp"
#include "core/image.hpp"
#include "core/nd_range.hpp"
#include "core/signature.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace clsim {

using DeviceBytes = std::vector<std::uint8_t>;

struct DeviceArgument {
  enum class Kind : std::uint8_t { Value, Buffer, Image, Sampler, Local, Null, Alias };

  Kind kind = Kind::Value;
  DeviceBytes bytes; ///< For Value, Buffer and Image.
  /// For Local, the size in bytes; for Sampler, its bits; for Alias, the index of the aliased argument.
  std::uint64_t parameter = 0;
  AccessMode access = AccessMode::ReadWrite;
  ImageLayout layout;

  [[nodiscard]] bool ownsMemory() const { return kind == Kind::Buffer || kind == Kind::Image; }
};

/// A launch as serializable data, for a process that does not contain clsim's compiler.
struct DeviceJob {
  std::string fileName;
  std::string text;                 ///< The OpenCL C source.
  SourceFiles includes;             ///< The files that `text` includes, by resolved path.
  std::vector<std::string> options; ///< OpenCL build options, one argument each.
  std::string kernel;
  NDRange range;
  std::vector<DeviceArgument> arguments;
  bool hasWritableGlobals = false; ///< Whether a launch can modify program-scope variables.
};

/// The outputs of one launch on a device.
struct DeviceOutputs {
  std::vector<DeviceBytes> memory; ///< One per argument; empty unless the argument owns memory.
  std::string printed;             ///< The `printf` output.

  friend bool operator==(const DeviceOutputs&, const DeviceOutputs&) = default;
};

/// The results of all launches of one job.
struct DeviceRun {
  enum class Status : std::uint8_t { Completed, Hung, Crashed };

  /// A distinct result, and the number of launches that produced it.
  struct Outcome {
    DeviceOutputs outputs;
    std::uint32_t launchCount = 1;
  };

  Status status = Status::Completed;
  std::string failure;           ///< The error message, unless the status is Completed.
  std::vector<Outcome> outcomes; ///< Distinct, in order of first occurrence.
};

} // namespace clsim
