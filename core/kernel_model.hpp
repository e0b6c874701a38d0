#pragma once

// The description of a compiled kernel: its sites, loops and memory objects. The frontend fills it in while
// it generates the kernel's code, which refers to them by id. The runtime and the diagnostics read it.

#include "core/operations.hpp"
#include "core/signature.hpp"

#include <boost/iterator/indirect_iterator.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace clsim {

struct Symbols;

/// A region of memory with its own bounds: a buffer, an image, an array or an address-taken variable.
struct MemoryObject {
  std::string name;
  AddressSpace space = AddressSpace::Private;
  TypeRef type;           ///< For a parameter, the element type.
  std::uint64_t size = 0; ///< 0 for a parameter, whose size is given at launch.
  std::optional<unsigned> parameterIndex;
  std::uint64_t privateOffset = 0; ///< Its offset in a work-item's private memory.
  bool mayBeWritten = true;        ///< False if static analysis found no write. Execution verifies this.
  std::uint32_t granuleSize = 16;  ///< The smallest statically known access size, in bytes.
  SourceRange declaration;
};

/// A program-scope variable or a literal.
struct ProgramVariable {
  MemoryObject object;
  std::vector<std::byte> initialBytes;
};

/// A source loop. A *shared* access is one to global or local memory.
struct Loop {
  LoopId parent = kNoLoop;
  std::uint32_t depth = 0; ///< The number of enclosing loops.
  /// The op::LoopLatch site that ends each iteration.
  SiteId latch = 0;
  bool hasSharedEffects = false; ///< Whether it contains a shared access or a sync point.
  bool hasSyncPoint = false;
  /// Whether it may be a polling loop: one that waits for another work-item to change memory.
  bool mayPoll = false;
};

/// A kernel's sites, indexed by id. Their addresses are stable.
class SiteTable {
public:
  template <class Op>
  Op& addSite() {
    const auto site = std::make_shared<Op>();
    site->operation = OperationTag<Op>::value;
    site->id = size();
    sites_.push_back(site);
    return *site;
  }

  [[nodiscard]] SiteId size() const { return static_cast<SiteId>(sites_.size()); }
  [[nodiscard]] const Site& operator[](SiteId id) const { return *sites_[id]; }
  [[nodiscard]] Site& operator[](SiteId id) { return *sites_[id]; }
  [[nodiscard]] auto begin() const { return boost::make_indirect_iterator(sites_.begin()); }
  [[nodiscard]] auto end() const { return boost::make_indirect_iterator(sites_.end()); }

  template <class Op>
  [[nodiscard]] std::vector<const Op*> getSitesOfType() const {
    std::vector<const Op*> matches;
    for (const Site& site : *this)
      if (site.is<Op>())
        matches.push_back(&site.as<Op>());
    return matches;
  }

private:
  std::vector<std::shared_ptr<Site>> sites_; ///< Not unique_ptr, which would need a virtual destructor.
};

/// Everything about a kernel that the runtime and the diagnostics need, except its code.
struct KernelModel {
  KernelSignature signature;
  SiteTable sites;
  SiteId guardSite = 0;                    ///< The single op::GuardDefined site, which all guards share.
  std::vector<PureFunction> pureFunctions; ///< The functions that the code calls, by index.
  std::vector<Loop> loops;
  /// Entry 0 is the null object. Program-scope variables follow, with the same ids in every kernel.
  std::vector<MemoryObject> objects;
  std::vector<ObjectId> parameterObjects; ///< For each parameter, its object or 0.
  /// The size of each work-item's private memory.
  std::uint64_t privateBytes = 0;
  /// The maximum nesting depth of `loops`.
  std::uint32_t loopDepth = 0;
  unsigned dimensions = 1;                         ///< The number of dimensions in which it queries an id.
  std::set<std::string, std::less<>> builtinNames; ///< The built-in functions that it calls.
  bool usesSubGroups = false;
  bool usesRestrict = false;
  bool globalFenceOrdersImages = false; ///< True in OpenCL C 1.x, which has no image fence flag.
  bool hasFineGrainedSync = false;  ///< Whether anything besides work-group barriers can order work-items.
  std::shared_ptr<Symbols> symbols; ///< Set only under Instrumentation::Tracing.

  /// Returns the fence flags of the spaces that a barrier with `flags` orders.
  [[nodiscard]] unsigned getOrderedSpaces(Word flags) const {
    return (flags & kAllFences) |
           (globalFenceOrdersImages && hasFenceFlag(flags, GlobalMemory) ? kImageFence : 0);
  }
};

} // namespace clsim
