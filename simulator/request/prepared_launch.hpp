#pragma once

// Converts a LaunchRequest to a runnable Launch, and a finished launch to a LaunchReport.

#include "simulator/report/launch_report.hpp"
#include "simulator/request/launch_request.hpp"
#include "simulator/run.hpp"

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// A request that has been compiled and bound to arguments. Running `launch` modifies its buffers, which
/// copies of this share: run `launch.clone()` to keep the inputs.
struct PreparedLaunch {
  LaunchRequest request; ///< `request.options` are the options to run it with.
  Launch launch;
  std::vector<std::size_t> defaultedIndices; ///< The parameters for which the user gave no value.

  [[nodiscard]] bool hasAutoSizedArguments() const;
  /// Returns `request` with the kernel, the local size and every default made explicit. No argument may be
  /// auto-sized.
  [[nodiscard]] LaunchRequest makeExplicitRequest() const;
};

/// Compiles and links the units of `request`. Throws CompileError. With `useColor`, the compiler's log has
/// terminal colors.
Program compileRequest(const LaunchRequest& request, bool useColor = false);

/// Binds the arguments of `request` and validates the launch. Throws InputError for an invalid name, value or
/// size. `program` must be equivalent to compileRequest(request).
PreparedLaunch prepareRequest(const LaunchRequest& request, const Program& program);
PreparedLaunch prepareRequest(const LaunchRequest& request);

/// Runs a clone to infer the sizes of any auto-sized arguments, and resizes them.
void inferBufferSizes(PreparedLaunch& prepared, const RunControl& control = {});

/// These return the index of `name`. They throw InputError if it is unknown, listing the valid names.
std::size_t getParameterIndex(const KernelSignature& kernel, std::string_view name);
std::size_t getBufferIndex(std::span<const BufferView> buffers, std::string_view name);

/// Returns the `--arg` value that reproduces the defaulted parameter `index`, with its size from `launch` or
/// `result`.
std::string formatDefaultValue(const Launch& launch, std::size_t index, const RunResult& result = {});
/// Returns the `--show-as` values that the request's casts imply, followed by its `showAs`.
std::vector<std::string> getShowAsValues(const PreparedLaunch& prepared);

/// Returns the buffers and images of `launch`, in parameter order. The views keep them alive.
std::vector<BufferView> makeBufferViews(const Launch& launch, const RunResult& result = {});

/// Returns the report of `finished`, a launch that has run.
LaunchReport makeReport(const Launch& finished, RunResult result);
/// Also reports the defaults that clsim chose. `finished` is `prepared.launch`, or a clone of it.
LaunchReport makeReport(const PreparedLaunch& prepared, const Launch& finished, RunResult result);

} // namespace clsim
