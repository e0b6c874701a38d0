#include "api/icd/host/chained_signal_handler.hpp"

namespace clsim::icd {

bool ChainedSignalHandler::isInstalled() const {
  struct sigaction currentAction = {};
  sigaction(signalNumber_, nullptr, &currentAction);
  return currentAction.sa_sigaction == handler_;
}

bool ChainedSignalHandler::acquireSignal() {
  sigset_t blockedSignals;
  pthread_sigmask(SIG_BLOCK, nullptr, &blockedSignals);
  const bool wasInstalled = isInstalled();
  isReplacedByHost_ = !wasInstalled && (isReplacedByHost_ || useCount_ != 0);
  if (isReplacedByHost_ || sigismember(&blockedSignals, signalNumber_) == 1)
    return false;
  if (!wasInstalled) {
    sigaction(signalNumber_, nullptr, &hostAction_);
    struct sigaction newAction = hostAction_;
    newAction.sa_sigaction = handler_;
    newAction.sa_flags = SA_SIGINFO | SA_RESTART | (hostAction_.sa_flags & (SA_ONSTACK | SA_NODEFER));
    sigaction(signalNumber_, &newAction, nullptr);
    if (!isInstalled()) // A sanitizer may intercept sigaction and keep its own handler.
      return false;
  }
  ++useCount_;
  return true;
}

void ChainedSignalHandler::releaseSignal() {
  if (--useCount_ != 0)
    return;
  isReplacedByHost_ = !isInstalled();
  if (!isReplacedByHost_)
    sigaction(signalNumber_, &hostAction_, nullptr);
}

void ChainedSignalHandler::forwardSignal(siginfo_t* info, void* context) {
  const struct sigaction action = hostAction_;
  if ((action.sa_flags & SA_RESETHAND) != 0)
    hostAction_ = {};
  if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
    if ((action.sa_flags & SA_SIGINFO) != 0)
      action.sa_sigaction(signalNumber_, info, context);
    else
      action.sa_handler(signalNumber_);
  } else if (signalNumber_ != SIGURG) { // SIGURG is ignored by default.
    sigaction(signalNumber_, &action, nullptr);
    if (info->si_code <= 0) // A hardware fault recurs when the handler returns; a sent signal does not.
      raise(signalNumber_);
  }
}

} // namespace clsim::icd
