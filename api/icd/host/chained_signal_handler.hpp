#pragma once

#include <csignal>

namespace clsim::icd {

/// A reference-counted signal handler that forwards the signals it does not handle to the host's previous
/// handler.
class ChainedSignalHandler {
public:
  using Handler = void (*)(int, siginfo_t*, void*);

  constexpr ChainedSignalHandler(int signalNumber, Handler handler)
      : signalNumber_(signalNumber), handler_(handler) {}

  /// Installs the handler if necessary. Returns false if this thread blocks the signal, or if the host has
  /// replaced the handler. The host's handler may chain to this one, so reinstalling could create a cycle.
  [[nodiscard]] bool acquireSignal();
  void releaseSignal();
  /// Handles the signal as the host's previous disposition would have.
  void forwardSignal(siginfo_t* info, void* context);

private:
  [[nodiscard]] bool isInstalled() const;

  int signalNumber_;
  Handler handler_;
  struct sigaction hostAction_ = {};
  unsigned useCount_ = 0;
  bool isReplacedByHost_ = false;
};

} // namespace clsim::icd
