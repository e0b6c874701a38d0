#pragma once

// The memory model keeps metadata beside each byte. A Storage has *shadows*: the initialized bits, and the
// race filter's shadow words. It also copies each page before its first write, so that an execution can be
// undone.
//
// Races are found in two stages: race_filter.hpp cheaply over-approximates them, and race_detector.hpp checks
// the candidates against the relation in happens_before.hpp.

#include "core/page_buffer.hpp"
#include "memory-model/pooled_page_buffer.hpp"
#include "memory-model/race_filter.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace clsim {

/// The bytes of a buffer or of one group's local object, with their shadows and an undo log.
class Storage {
public:
  static constexpr unsigned kPageShift = 12;
  enum class InitialState : std::uint8_t { Uninitialized, Initialized };

  Storage(std::uint64_t size, InitialState initialState);
  explicit Storage(std::span<std::byte> hostMemory);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::byte* data() const { return data_; }
  void truncate(std::uint64_t size) { size_ = size; }

  /// Returns whether the pages that contain the range are writable. Host memory may be read-only.
  [[nodiscard]] bool isWritable(std::uint64_t offset, std::uint64_t size) const;

  /// Returns a mask of the initialized bits of each byte, or null if all bits are initialized.
  [[nodiscard]] std::uint8_t* getInitShadow() const { return initShadow_.live.data<std::uint8_t>(); }
  std::uint8_t* ensureInitShadow();
  void markInitialized(std::uint64_t offset, std::uint64_t size);
  [[nodiscard]] bool isInitialized(std::uint64_t offset, std::uint64_t size) const;

  /// Returns a flag for each byte, nonzero if it has a concrete value although it is uninitialized. Null if
  /// no byte has.
  [[nodiscard]] std::uint8_t* getConcreteShadow() const { return concreteShadow_.live.data<std::uint8_t>(); }
  std::uint8_t* ensureConcreteShadow();
  [[nodiscard]] bool isPoison(std::uint64_t offset) const {
    return getInitShadow() != nullptr && getInitShadow()[offset] != 0xFF &&
           (getConcreteShadow() == nullptr || getConcreteShadow()[offset] == 0);
  }

  /// Returns one shadow word per 2^`granuleShift` bytes, which may contain values from earlier executions of
  /// `generation`. Each speculating thread has its own array.
  ShadowWord* getShadowWords(unsigned granuleShift, std::uint64_t generation, unsigned workerIndex = 0);

  /// Returns a flag for each page, nonzero if the page is in the undo log.
  [[nodiscard]] const std::uint8_t* getSavedPageFlags();
  /// Adds the pages of the range to the undo log. Must be called before any write that undo() is to revert.
  void savePages(std::uint64_t offset, std::uint64_t size);
  [[nodiscard]] bool hasSavedPages() const { return !savedPageIndices_.empty(); }
  void undo();
  /// Returns a hash of the changes since the last commit(). It is comparable only within one process.
  [[nodiscard]] std::size_t hashChanges() const;
  /// Reverts the logged writes in `copy`, a copy of this storage.
  void undoInto(Storage& copy) const;
  /// Clears the undo log, which makes the writes permanent.
  void commit();
  /// Frees the init shadow if all bits are initialized, so that later launches skip it. This needs a scan, so
  /// it does nothing unless most pages were written. Call it before commit().
  void dropFullInitShadow();

private:
  /// An array with one entry per byte of the storage, and the saved copies of its pages.
  struct Layer {
    PageBuffer live;
    PooledPageBuffer backup;
  };

  [[nodiscard]] PooledPageBuffer makeFilledBackup(std::uint8_t fillByte) const;
  [[nodiscard]] std::uint64_t getPageBytes(std::uint64_t page) const;

  std::uint64_t size_;
  Layer contents_;
  std::byte* data_;
  Layer initShadow_;
  Layer concreteShadow_;
  std::vector<PooledPageBuffer> shadowWords_; ///< Indexed by worker.
  PageBuffer savedPageFlags_;
  std::vector<std::uint32_t> savedPageIndices_;
};

} // namespace clsim
