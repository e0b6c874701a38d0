#pragma once

// Records the host's OpenCL calls with their call stacks, so that findings can refer to host source lines.

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <thread>

namespace clsim::icd {

/// A call stack of the host, innermost frame first. Each address lies inside the instruction that its frame
/// was executing.
class HostStack {
public:
  /// Unwinds the calling thread's stack, starting at the frame that resumes at `address`. May be called from
  /// a signal handler.
  static HostStack captureFrom(std::uintptr_t address, bool isReturnAddress = true);

  [[nodiscard]] std::span<const std::uintptr_t> getFrames() const {
    return std::span(frames_).first(frameCount_);
  }
  friend auto operator<=>(const HostStack&, const HostStack&) = default;

private:
  std::array<std::uintptr_t, 12> frames_{};
  std::size_t frameCount_ = 0;
};

/// An OpenCL call made by the host.
struct HostCall {
  std::string_view function;
  HostStack stack;
  std::thread::id thread;
};

using CallRef = std::shared_ptr<const HostCall>;

/// Sets the OpenCL call that this thread is executing, for the lifetime of the object.
class CurrentCall {
public:
  CurrentCall(std::string_view function, const void* returnAddress);
  /// Restores `call` for a command that runs after that call has returned.
  explicit CurrentCall(CallRef call);
  ~CurrentCall();
  CurrentCall(const CurrentCall&) = delete;
  CurrentCall& operator=(const CurrentCall&) = delete;

  /// Returns the innermost call, and unwinds the stack on first use. Returns null if this thread is not in a
  /// call.
  static CallRef getCall();

private:
  std::string_view function_;
  const void* returnAddress_ = nullptr;
  CallRef call_;
  CurrentCall* outerCall_;
};

/// Selects the occurrences on which an expensive check runs: the first 64, and then every 61st. A bug in a
/// host loop recurs in every iteration.
class CheckSampler {
public:
  [[nodiscard]] bool shouldSampleNext() {
    constexpr std::uint64_t kInitialSampleCount = 64;
    constexpr std::uint64_t kSamplePeriod = 61; // A prime, so that it does not align with the loop's period.
    ++count_;
    return count_ <= kInitialSampleCount || count_ % kSamplePeriod == 0;
  }

private:
  std::uint64_t count_ = 0;
};

} // namespace clsim::icd
