#include "scheduler/fiber.hpp"

#include <algorithm>
#include <cassert>
#include <cstdio>
#include <span>

#ifdef CLSIM_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace clsim {
namespace {

#ifdef CLSIM_ADDRESS_SANITIZER
constexpr std::size_t kRuntimeStackBytes = std::size_t{256} << 10U;
#else
constexpr std::size_t kRuntimeStackBytes = std::size_t{36} << 10U;
#endif
constexpr std::size_t kSlabBytes = std::size_t{8} << 20U;
constexpr std::size_t kMaxCachedSlabs = 24;
constexpr std::size_t kMaxDenseSlabs = 24;
constexpr std::size_t kCacheLineBytes = 64;

/// The value of the lowest words of each stack. They share a page with the scratch space below, so they use
/// no extra memory.
constexpr std::uint64_t kStackCanary = 0xC1517AC4CA11A2B9;

std::span<std::uint64_t> getCanary(std::byte* stack) {
  return {reinterpret_cast<std::uint64_t*>(stack), kCacheLineBytes / sizeof(std::uint64_t)};
}

/// The slabs of destroyed pools. Without this cache, mapping and faulting in the stacks would take longer
/// than running a small launch.
thread_local std::vector<PageBuffer> cachedSlabs;

} // namespace

FiberPool::FiberPool(Entry entry, void* argument, std::size_t scratchBytes, std::size_t extraStackBytes,
                     bool usesAllFibers)
    : current_(&threadFiber_), entry_(entry), argument_(argument),
      stackBytes_((kRuntimeStackBytes + extraStackBytes) / kCacheLineBytes * kCacheLineBytes),
      // A stride of an odd number of cache lines spreads the tops of the stacks over the cache sets.
      stride_((((stackBytes_ + scratchBytes) / kCacheLineBytes + 1) | 1U) * kCacheLineBytes),
      usesAllFibers_(usesAllFibers) {}

FiberPool::~FiberPool() {
  for (const Fiber& fiber : fibers_)
    if (std::ranges::count(getCanary(fiber.stack), kStackCanary) != std::ssize(getCanary(fiber.stack))) {
      std::fputs("clsim: error: a work-item overflowed its fiber's stack and corrupted another fiber\n",
                 stderr);
      std::abort();
    }
  // The first slab is cached last, so that it is reused first.
  std::ranges::reverse(slabs_);
  for (PageBuffer& slab : slabs_) {
#ifdef CLSIM_ADDRESS_SANITIZER
    ASAN_UNPOISON_MEMORY_REGION(slab.data(), slab.size());
#endif
    if (slab.size() == kSlabBytes && cachedSlabs.size() < kMaxCachedSlabs)
      cachedSlabs.push_back(std::move(slab));
  }
}

Fiber& FiberPool::createFiber() {
  if (slabs_.empty() || slabOffset_ + stride_ > slabs_.back().size()) {
    if (stride_ <= kSlabBytes && !cachedSlabs.empty()) {
      slabs_.push_back(std::move(cachedSlabs.back()));
      cachedSlabs.pop_back();
    } else {
      // Switching among thousands of stacks thrashes the TLB unless they use huge pages, but those are fully
      // committed.
      const bool isDense = usesAllFibers_ && !slabs_.empty() && slabs_.size() < kMaxDenseSlabs;
      slabs_.emplace_back(std::max(stride_, kSlabBytes),
                          isDense ? PageBuffer::Density::Dense : PageBuffer::Density::Sparse);
    }
    slabOffset_ = 0;
  }
  std::byte* stack = slabs_.back().data() + slabOffset_;
  slabOffset_ += stride_;
  std::ranges::fill(getCanary(stack), kStackCanary);
  return fibers_.emplace_back(
      Fiber{.stack = stack, .stackBytes = stackBytes_, .scratch = stack + stackBytes_});
}

Fiber& FiberPool::acquire() {
  if (freeFibers_.size() > 1 && freeFibers_.back() == current_)
    std::swap(freeFibers_.back(), freeFibers_.front());
  if (freeFibers_.empty() || freeFibers_.back() == current_)
    freeFibers_.push_back(&createFiber());
  Fiber* fiber = freeFibers_.back();
  freeFibers_.pop_back();
  assert(fiber != current_ && "a running fiber's stack must not be reinitialized");
#ifdef CLSIM_ADDRESS_SANITIZER
  ASAN_UNPOISON_MEMORY_REGION(fiber->stack, stackBytes_);
#endif
  fiber->context = boost::context::detail::make_fcontext(fiber->stack + stackBytes_, stackBytes_, enterFiber);
  return *fiber;
}

#if defined(__x86_64__) && defined(__clang__)
// The symbol of jump_fcontext has C linkage in some Boost releases, and C++ linkage in others.
[[gnu::used]] static const auto kBoostJump asm("clsim_boost_jump") = &boost::context::detail::jump_fcontext;

// jump_fcontext returns with a jump. Entering it with a call would unbalance the return address predictor,
// and every later return would be mispredicted.
[[gnu::naked]] boost::context::detail::transfer_t
FiberPool::jumpToContext(boost::context::detail::fcontext_t /*target*/, void* /*data*/) {
  asm("leaq 1f(%rip), %rax\n"
      "pushq %rax\n"
      "pushq %rax\n"
      "jmpq *clsim_boost_jump(%rip)\n"
      "1: popq %rcx\n"
      "retq");
}
#else
boost::context::detail::transfer_t FiberPool::jumpToContext(boost::context::detail::fcontext_t target,
                                                            void* data) {
  return boost::context::detail::jump_fcontext(target, data);
}
#endif

void FiberPool::enterFiber(boost::context::detail::transfer_t transfer) {
  auto& pool = *static_cast<FiberPool*>(transfer.data);
  pool.finishSwitch(transfer.fctx);
  pool.entry_(pool.argument_);
}

#ifdef CLSIM_ADDRESS_SANITIZER
// Requires detect_stack_use_after_return=0: fibers are never unwound, so ASan's fake stacks would leak.
void FiberPool::startSwitch() {
  static thread_local void* fakeStack = nullptr;
  __sanitizer_start_switch_fiber(&fakeStack, current_->stack, current_->stackBytes);
}

void FiberPool::finishSwitch(boost::context::detail::fcontext_t previousContext) {
  const void* stack = nullptr;
  __sanitizer_finish_switch_fiber(nullptr, &stack, &previous_->stackBytes);
  previous_->stack = static_cast<std::byte*>(const_cast<void*>(stack));
  previous_->context = previousContext;
}
#endif

} // namespace clsim
