#pragma once

// Fibers: the user-level threads on which work-items run, implemented with Boost.Context.

#include "core/page_buffer.hpp"

#include <boost/context/detail/fcontext.hpp>

#include <cstddef>
#include <deque>
#include <vector>

#if defined(__SANITIZE_ADDRESS__)
#define CLSIM_ADDRESS_SANITIZER 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define CLSIM_ADDRESS_SANITIZER 1
#endif
#endif

namespace clsim {

/// A suspendable execution context: either a stack from the pool, or the thread's own stack.
struct Fiber {
  boost::context::detail::fcontext_t context = nullptr;
  std::byte* stack = nullptr; ///< The stack's lowest address.
  std::size_t stackBytes = 0;
  /// Storage for the fiber's workload. Its contents persist from one work-item to the next.
  std::byte* scratch = nullptr;
  bool isScratchNew = true;
};

/// Allocates fibers, and switches between them.
///
/// A GPU has more resident work-items than Linux allows guard pages, so stacks are allocated from slabs,
/// without guard pages. The destructor checks a canary in each stack, before any result is used. Fibers are
/// never unwound, so resources held across a switch may leak.
class FiberPool {
public:
  using Entry = void (*)(void* argument);

  /// Each fiber starts in `entry`, which must not return. `extraStackBytes` is added to the stack size that
  /// the runtime needs. If `usesAllFibers` is set, the run switches among all its fibers, so their stacks may
  /// use huge pages.
  FiberPool(Entry entry, void* argument, std::size_t scratchBytes, std::size_t extraStackBytes,
            bool usesAllFibers);
  ~FiberPool();
  FiberPool(const FiberPool&) = delete;
  FiberPool& operator=(const FiberPool&) = delete;

  /// Returns a fiber that will start at the pool's entry function.
  Fiber& acquire();
  /// Returns `fiber`, which may be the current fiber, to the pool.
  void release(Fiber& fiber) { freeFibers_.push_back(&fiber); }

  [[nodiscard]] Fiber& getCurrentFiber() const { return *current_; }
  /// Returns the fiber that represents the thread's own stack.
  [[nodiscard]] Fiber& getThreadFiber() { return threadFiber_; }

  /// Prefetches the context and scratch space of `fiber`, so that the cache misses of a switch overlap.
  static void prefetch(const Fiber& fiber) {
    for (std::size_t line = 0; line < 4; ++line)
      __builtin_prefetch(static_cast<const std::byte*>(fiber.context) + 64 * line);
    for (std::size_t line = 0; line < 6; ++line)
      __builtin_prefetch(fiber.scratch + 64 * line);
  }

  /// Suspends the current fiber and resumes `target`. Returns when another fiber switches back to the caller.
  void switchTo(Fiber& target) {
    previous_ = current_;
    current_ = &target;
    startSwitch();
    finishSwitch(jumpToContext(target.context, this).fctx);
  }

private:
  static boost::context::detail::transfer_t jumpToContext(boost::context::detail::fcontext_t target,
                                                          void* data);
  static void enterFiber(boost::context::detail::transfer_t transfer);
  Fiber& createFiber();

#ifdef CLSIM_ADDRESS_SANITIZER
  void startSwitch();
  void finishSwitch(boost::context::detail::fcontext_t previousContext);
#else
  void startSwitch() {}
  void finishSwitch(boost::context::detail::fcontext_t previousContext) {
    previous_->context = previousContext;
  }
#endif

  Fiber* current_;
  Fiber* previous_ = nullptr;
  Entry entry_;
  void* argument_;
  std::size_t stackBytes_;
  /// The distance in bytes between consecutive stacks of a slab.
  std::size_t stride_;
  bool usesAllFibers_;
  Fiber threadFiber_;
  std::deque<Fiber> fibers_;
  std::vector<Fiber*> freeFibers_;
  std::vector<PageBuffer> slabs_;
  std::size_t slabOffset_ = 0;
};

} // namespace clsim
