#pragma once

#include "core/value.hpp"
#include "runtime/work_item.hpp"

#include <span>

namespace clsim {

/// One variant of a kernel's checked IR, compiled by an engine. It may run on several threads concurrently.
class KernelCode {
public:
  virtual ~KernelCode() = default;

  [[nodiscard]] virtual CodeVariant getVariant() const = 0;
  /// Returns whether run() executes a whole group, as loops over its work-items between barriers, instead of
  /// one work-item.
  [[nodiscard]] virtual bool usesGroupLoops() const { return false; }
  /// Returns the bytes that each work-item keeps across a barrier, including its private memory. Returns 0
  /// unless usesGroupLoops().
  [[nodiscard]] virtual std::size_t getBytesAcrossBarriers() const { return 0; }
  /// Return the bytes that a work-item needs outside its fiber's stack, and on that stack in addition to the
  /// runtime's use.
  [[nodiscard]] virtual std::size_t getFrameBytes() const = 0;
  [[nodiscard]] virtual std::size_t getStackBytes() const = 0;

  /// Initializes `frame` for any number of work-items of one launch. `inputs` is indexed by the constants in
  /// namespace input.
  virtual void prepareFrame(Word* frame, std::span<const Word> inputs) const = 0;
  /// Runs `item` to its end. If usesGroupLoops(), runs the whole group: `item` is then its first work-item,
  /// and `frame` has getBytesAcrossBarriers() bytes for each.
  virtual void run(WorkItem& item, Word* frame) const = 0;
};

} // namespace clsim
