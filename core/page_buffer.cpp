#include "core/page_buffer.hpp"

#include <cerrno>
#include <cstring>
#include <new>

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace clsim {
namespace {

constexpr std::align_val_t kAlignment{128};

constexpr std::size_t kHugePageSize = std::size_t{2} << 20U;

std::uintptr_t alignToFutexWord(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) & ~std::uintptr_t{3};
}

} // namespace

PageBuffer::PageBuffer(std::size_t size, Density density) : data_(nullptr, Deleter{size}) {
  if (size < kMinMappedSize) {
    data_.reset(std::memset(::operator new(size, kAlignment), 0, size));
    return;
  }
  void* mapped =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED)
    throw std::bad_alloc();
  data_.reset(mapped);
  // Page faults on small pages cost more than the checks that use the memory.
  if (size >= kHugePageSize)
    madvise(mapped, size, density == Density::Dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void PageBuffer::Deleter::operator()(void* block) const {
  if (size < kMinMappedSize)
    ::operator delete(block, kAlignment);
  else
    munmap(block, size);
}

/// Makes the OS read the word at `address`: a futex compare-and-requeue of zero waiters.
bool isReadablePage(const void* address) {
  std::uint32_t unused = 0;
  return syscall(SYS_futex, alignToFutexWord(address), FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &unused, 0) >= 0 ||
         errno != EFAULT;
}

/// Makes the OS write the word at `address`: a futex operation that adds 0.
bool isWritablePage(const void* address) {
  std::uint32_t unused = 0;
  return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, alignToFutexWord(address),
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

} // namespace clsim
