#include "memory-model/storage.hpp"

#include "core/hasher.hpp"

#include <algorithm>
#include <cassert>
#include <cstring>

namespace clsim {
namespace {

/// The pool key of backup pages. Shadow words use their generation as the key.
constexpr std::uint64_t kBackupPoolKey = ~std::uint64_t{0};

} // namespace

Storage::Storage(std::uint64_t size, InitialState initialState)
    : size_(size), contents_{PageBuffer(size)}, data_(contents_.live.data()) {
  if (initialState == InitialState::Uninitialized)
    initShadow_.live = PageBuffer(size);
}

Storage::Storage(std::span<std::byte> hostMemory) : size_(hostMemory.size()), data_(hostMemory.data()) {}

bool Storage::isWritable(std::uint64_t offset, std::uint64_t size) const {
  if (contents_.live)
    return true;
  // undo() restores an entire page, which may span two host pages.
  for (std::uint64_t page = offset >> kPageShift; page << kPageShift < offset + size; ++page) {
    const std::byte* first = data_ + (page << kPageShift);
    const bool isSaved = savedPageFlags_ && savedPageFlags_.data<std::uint8_t>()[page] != 0;
    if (!isSaved && !(isWritablePage(first) && isWritablePage(first + getPageBytes(page) - 1)))
      return false;
  }
  return true;
}

std::uint8_t* Storage::ensureInitShadow() {
  if (!initShadow_.live) {
    initShadow_ = {PageBuffer(size_), makeFilledBackup(0xFF)};
    std::memset(getInitShadow(), 0xFF, size_);
  }
  return getInitShadow();
}

void Storage::markInitialized(std::uint64_t offset, std::uint64_t size) {
  if (size == size_ && !hasSavedPages())
    initShadow_ = {};
  else if (initShadow_.live)
    std::memset(getInitShadow() + offset, 0xFF, size);
}

bool Storage::isInitialized(std::uint64_t offset, std::uint64_t size) const {
  const std::uint8_t* mask = getInitShadow();
  // The first byte is 0xFF, and each byte equals the next.
  return mask == nullptr || size == 0 ||
         (mask[offset] == 0xFF && std::memcmp(mask + offset, mask + offset + 1, size - 1) == 0);
}

std::uint8_t* Storage::ensureConcreteShadow() {
  if (!concreteShadow_.live)
    concreteShadow_ = {PageBuffer(size_), makeFilledBackup(0)};
  return getConcreteShadow();
}

ShadowWord* Storage::getShadowWords(unsigned granuleShift, std::uint64_t generation, unsigned workerIndex) {
  const std::size_t bytes = ((size_ >> granuleShift) + 1) * sizeof(ShadowWord);
  shadowWords_.resize(std::max<std::size_t>(shadowWords_.size(), workerIndex + 1));
  if (!shadowWords_[workerIndex].isUsableFor(bytes, generation))
    shadowWords_[workerIndex] = PooledPageBuffer(bytes, generation);
  return shadowWords_[workerIndex].data<ShadowWord>();
}

const std::uint8_t* Storage::getSavedPageFlags() {
  if (!savedPageFlags_)
    savedPageFlags_ = PageBuffer((size_ >> kPageShift) + 1);
  return savedPageFlags_.data<std::uint8_t>();
}

std::uint64_t Storage::getPageBytes(std::uint64_t page) const {
  return std::min(std::uint64_t{1} << kPageShift, size_ - (page << kPageShift));
}

/// Returns the backup for a layer that is created during an execution, and was implicitly all `fillByte`
/// before.
PooledPageBuffer Storage::makeFilledBackup(std::uint8_t fillByte) const {
  PooledPageBuffer backup = hasSavedPages() ? PooledPageBuffer(size_, kBackupPoolKey) : PooledPageBuffer();
  for (const std::uint64_t page : savedPageIndices_)
    std::memset(backup.data() + (page << kPageShift), fillByte, getPageBytes(page));
  return backup;
}

void Storage::savePages(std::uint64_t offset, std::uint64_t size) {
  for (std::uint64_t page = offset >> kPageShift; page << kPageShift < offset + size; ++page) {
    if (getSavedPageFlags()[page] != 0)
      continue;
    assert(page << kPageShift <= size_ && "a saved page must be within the storage");
    const auto savePage = [&](const std::byte* live, PooledPageBuffer& backup) {
      if (!backup)
        backup = PooledPageBuffer(size_, kBackupPoolKey);
      std::memcpy(backup.data() + (page << kPageShift), live + (page << kPageShift), getPageBytes(page));
    };
    savePage(data_, contents_.backup);
    for (Layer* layer : {&initShadow_, &concreteShadow_})
      if (layer->live)
        savePage(layer->live.data(), layer->backup);
    savedPageIndices_.push_back(static_cast<std::uint32_t>(page));
    savedPageFlags_.data<std::uint8_t>()[page] = 1;
  }
}

void Storage::undo() {
  undoInto(*this);
  commit();
}

std::size_t Storage::hashChanges() const {
  std::size_t sum = 0;
  // Only changed bits are hashed, so the result does not depend on the current size of an auto-sized buffer.
  for (const std::uint64_t page : savedPageIndices_)
    for (std::uint64_t offset = page << kPageShift, end = offset + getPageBytes(page); offset < end;
         offset += sizeof(Word)) {
      Word newBits = 0;
      Word oldBits = 0;
      std::memcpy(&newBits, data_ + offset, std::min(sizeof(Word), end - offset));
      std::memcpy(&oldBits, contents_.backup.data() + offset, std::min(sizeof(Word), end - offset));
      if (newBits == oldBits)
        continue;
      Hasher hasher;
      hasher.add(offset);
      hasher.add(newBits ^ oldBits);
      sum += hasher.getHash();
    }
  return sum;
}

void Storage::undoInto(Storage& copy) const {
  const auto restore = [&](void* live, const Layer& layer) {
    for (const std::uint64_t page : savedPageIndices_)
      std::memcpy(static_cast<std::byte*>(live) + (page << kPageShift),
                  layer.backup.data() + (page << kPageShift), getPageBytes(page));
  };
  restore(copy.data(), contents_);
  if (initShadow_.live)
    restore(copy.ensureInitShadow(), initShadow_);
  if (concreteShadow_.live)
    restore(copy.ensureConcreteShadow(), concreteShadow_);
}

void Storage::dropFullInitShadow() {
  if (2 * savedPageIndices_.size() > size_ >> kPageShift && isInitialized(0, size_))
    initShadow_ = {};
}

void Storage::commit() {
  for (const std::uint32_t page : savedPageIndices_)
    savedPageFlags_.data<std::uint8_t>()[page] = 0;
  savedPageIndices_.clear();
}

} // namespace clsim
