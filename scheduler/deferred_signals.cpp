#include "scheduler/deferred_signals.hpp"

#include <initializer_list>
#include <utility>

namespace clsim {
namespace {

void blockAsyncSignals(sigset_t* previousMask) {
  sigset_t signals;
  sigfillset(&signals);
  for (const int faultSignal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
    sigdelset(&signals, faultSignal);
  pthread_sigmask(SIG_BLOCK, &signals, previousMask);
}

long getCoarseTick() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_nsec;
}

} // namespace

DeferredSignals::DeferredSignals() : lastTick_(getCoarseTick()) {
  blockAsyncSignals(&previousMask_);
}

DeferredSignals::~DeferredSignals() {
  pthread_sigmask(SIG_SETMASK, &previousMask_, nullptr);
}

bool DeferredSignals::isDeliveryDue() {
  const long tick = getCoarseTick();
  return std::exchange(lastTick_, tick) != tick;
}

void DeferredSignals::deliverPending() const {
  pthread_sigmask(SIG_SETMASK, &previousMask_, nullptr);
  blockAsyncSignals(nullptr);
}

} // namespace clsim
