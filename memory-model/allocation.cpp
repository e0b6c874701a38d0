#include "memory-model/allocation.hpp"

#include "clsim/error.hpp"
#include "memory-model/storage.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

namespace clsim {
namespace {

std::uint64_t validateSize(std::uint64_t size) {
  if (size > Allocation::kMaxBytes)
    throw InputError(
        fmt::format("a buffer of {} bytes is too large; the limit is {}", size, Allocation::kMaxBytes));
  return size;
}

} // namespace

Allocation::Allocation(std::unique_ptr<Storage> storage) : storage_(std::move(storage)) {}

Allocation::~Allocation() = default;

std::shared_ptr<Allocation> Allocation::createUninitialized(std::uint64_t size) {
  return std::shared_ptr<Allocation>(
      new Allocation(std::make_unique<Storage>(validateSize(size), Storage::InitialState::Uninitialized)));
}

std::shared_ptr<Allocation> Allocation::createZeroed(std::uint64_t size) {
  return std::shared_ptr<Allocation>(
      new Allocation(std::make_unique<Storage>(validateSize(size), Storage::InitialState::Initialized)));
}

std::shared_ptr<Allocation> Allocation::createFromBytes(std::span<const std::byte> contents) {
  std::shared_ptr<Allocation> allocation = createZeroed(contents.size());
  std::ranges::copy(contents, allocation->getBytes().begin());
  return allocation;
}

std::shared_ptr<Allocation> Allocation::wrapHostMemory(std::span<std::byte> hostMemory) {
  validateSize(hostMemory.size());
  return std::shared_ptr<Allocation>(new Allocation(std::make_unique<Storage>(hostMemory)));
}

std::shared_ptr<Allocation> Allocation::createAutoSized(std::uint64_t elementSize, Initializer initializer) {
  std::shared_ptr<Allocation> allocation = createZeroed(0);
  allocation->elementSize_ = std::max<std::uint64_t>(elementSize, 1);
  allocation->initializer_ = std::move(initializer);
  allocation->resize(0);
  return allocation;
}

std::shared_ptr<Allocation> Allocation::clone() const {
  std::shared_ptr<Allocation> copy = createZeroed(size());
  copy->copyFrom(0, *this, 0, size());
  copy->elementSize_ = elementSize_;
  copy->initializer_ = initializer_;
  return copy;
}

std::uint64_t Allocation::size() const {
  return storage_->size();
}

std::span<std::byte> Allocation::getBytes() {
  return {storage_->data(), size()};
}

std::span<const std::byte> Allocation::getBytes() const {
  return {storage_->data(), size()};
}

void Allocation::markInitialized(std::uint64_t offset, std::uint64_t size) {
  storage_->markInitialized(offset, size);
}

void Allocation::markUninitialized(std::uint64_t offset, std::uint64_t size) {
  std::memset(storage_->data() + offset, 0, size);
  std::memset(storage_->ensureInitShadow() + offset, 0, size);
  if (storage_->getConcreteShadow() != nullptr)
    std::memset(storage_->getConcreteShadow() + offset, 0, size);
}

void Allocation::copyFrom(std::uint64_t offset, const Allocation& source, std::uint64_t sourceOffset,
                          std::uint64_t size) {
  const Storage& sourceStorage = *source.storage_;
  std::memmove(storage_->data() + offset, sourceStorage.data() + sourceOffset, size);
  if (source.isInitialized(sourceOffset, size))
    return markInitialized(offset, size);
  std::memmove(storage_->ensureInitShadow() + offset, sourceStorage.getInitShadow() + sourceOffset, size);
  if (sourceStorage.getConcreteShadow() != nullptr)
    std::memmove(storage_->ensureConcreteShadow() + offset, sourceStorage.getConcreteShadow() + sourceOffset,
                 size);
  else if (storage_->getConcreteShadow() != nullptr)
    std::memset(storage_->getConcreteShadow() + offset, 0, size);
}

void Allocation::exportTo(std::span<std::byte> destination, std::uint64_t offset) const {
  std::memmove(destination.data(), storage_->data() + offset, destination.size());
  if (!isInitialized(offset, destination.size()))
    for (std::uint64_t i = 0; i < destination.size(); ++i)
      if (storage_->isPoison(offset + i))
        destination[i] = static_cast<std::byte>(kPoisonPattern >> 8 * ((offset + i) % 4));
}

bool Allocation::isInitialized(std::uint64_t offset, std::uint64_t size) const {
  return storage_->isInitialized(offset, size);
}

bool Allocation::hasPoison(std::uint64_t offset, std::uint64_t size) const {
  if (!isInitialized(offset, size))
    for (std::uint64_t i = 0; i < size; ++i)
      if (storage_->isPoison(offset + i))
        return true;
  return false;
}

std::uint64_t Allocation::roundUpToElements(std::uint64_t size) const {
  return std::max<std::uint64_t>((size + elementSize_ - 1) / elementSize_, 1) * elementSize_;
}

void Allocation::resize(std::uint64_t size) {
  storage_ = std::make_unique<Storage>(roundUpToElements(size), Storage::InitialState::Initialized);
  initializer_(getBytes());
}

void Allocation::finalizeSize(std::uint64_t size) {
  storage_->truncate(roundUpToElements(size));
  initializer_ = nullptr;
}

} // namespace clsim
