#include "api/icd/host/trap.hpp"

#include "api/icd/api_lock.hpp"
#include "api/icd/host/monitor_thread.hpp"

#include <ctime>
#include <ucontext.h>

namespace clsim::icd {
namespace {

std::atomic<bool> hasTriggeredTrap = false;

} // namespace

bool Trap::consumeTriggerFlag() {
  return hasTriggeredTrap.load(std::memory_order_relaxed) && hasTriggeredTrap.exchange(false);
}

bool Trap::beginTrigger() {
  State expected = State::Armed;
  return state_.compare_exchange_strong(expected, State::Triggering);
}

void Trap::finishTrigger(const AccessViolation& violation) {
  violation_ = violation;
  state_ = State::Triggered;
  hasTriggeredTrap = true;
  wakeMonitorThread();
  // The wait is bounded because this thread may hold a lock, such as the allocator's, that the monitor thread
  // needs.
  constexpr timespec kSleepInterval{0, 100'000};
  constexpr int kMaxSleepCount = 20'000;
  for (int sleepCount = 0; sleepCount < kMaxSleepCount && state_ == State::Triggered && !isApiLockHeld();
       ++sleepCount)
    nanosleep(&kSleepInterval, nullptr);
}

void Trap::excludeHandlers() {
  while (!beginTrigger() && state_ == State::Triggering)
    std::this_thread::yield();
}

std::uintptr_t getInterruptedAddress(const void* context) {
  const mcontext_t& registers = static_cast<const ucontext_t*>(context)->uc_mcontext;
#ifdef __x86_64__
  return registers.gregs[REG_RIP];
#else
  return registers.pc;
#endif
}

} // namespace clsim::icd
