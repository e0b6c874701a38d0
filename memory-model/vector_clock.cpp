#include "memory-model/vector_clock.hpp"

#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <bit>
#include <cassert>

namespace clsim {

namespace {

struct Node;
using Tree = boost::intrusive_ptr<const Node>;

/// An immutable node of a big-endian Patricia tree.
struct Node : boost::intrusive_ref_counter<Node, boost::thread_unsafe_counter> {
  /// A leaf's key, or the bits above `splitBit` that all keys in the subtree share.
  std::uint64_t prefix = 0;
  std::uint64_t splitBit = 0; ///< The highest bit in which those keys differ; 0 for a leaf.
  std::uint64_t time = 0;
  Tree low;
  Tree high;

  [[nodiscard]] bool matchesPrefix(std::uint64_t key) const { return (key & ~(2 * splitBit - 1)) == prefix; }
};

struct Entry {
  std::uint64_t key = 0;
  std::uint64_t time = 0; ///< 0 for no entry.
};

Tree makeLeaf(Entry entry) {
  auto* node = new Node;
  node->prefix = entry.key;
  node->time = entry.time;
  return node;
}

Tree makeBranch(std::uint64_t key, std::uint64_t splitBit, Tree low, Tree high) {
  auto* node = new Node;
  node->prefix = key & ~(2 * splitBit - 1);
  node->splitBit = splitBit;
  node->low = std::move(low);
  node->high = std::move(high);
  return node;
}

/// Returns `tree` itself if its children are unchanged, so that later joins can skip it.
Tree replaceChildren(const Tree& tree, Tree low, Tree high) {
  return low == tree->low && high == tree->high
             ? tree
             : makeBranch(tree->prefix, tree->splitBit, std::move(low), std::move(high));
}

/// Returns the union of `a` and `b`, with the maximum time for each key.
Tree mergeTrees(const Tree& a, const Tree& b) {
  if (a == b || !b)
    return a;
  if (!a)
    return b;
  if (a->splitBit < b->splitBit)
    return mergeTrees(b, a);
  if (a->splitBit == b->splitBit && a->prefix == b->prefix) {
    if (a->splitBit == 0)
      return a->time > b->time ? a : b;
    Tree low = mergeTrees(a->low, b->low);
    Tree high = mergeTrees(a->high, b->high);
    return low == b->low && high == b->high ? b : replaceChildren(a, std::move(low), std::move(high));
  }
  if (a->splitBit > b->splitBit && a->matchesPrefix(b->prefix))
    return (b->prefix & a->splitBit) == 0 ? replaceChildren(a, mergeTrees(a->low, b), a->high)
                                          : replaceChildren(a, a->low, mergeTrees(a->high, b));
  const std::uint64_t splitBit = std::bit_floor(a->prefix ^ b->prefix);
  return (a->prefix & splitBit) == 0 ? makeBranch(a->prefix, splitBit, a, b)
                                     : makeBranch(a->prefix, splitBit, b, a);
}

} // namespace

struct VectorClock::Version {
  Tree root;
  Entry lastRelease;     ///< The release that created this version, if any.
  Entry previousRelease; ///< The `lastRelease` of the version that that release extended, if any.
  mutable unsigned refCount = 0;
};

void intrusive_ptr_add_ref(const VectorClock::Version* version) {
  ++version->refCount;
}

void intrusive_ptr_release(const VectorClock::Version* version) {
  if (--version->refCount == 0)
    delete version;
}

std::uint64_t VectorClock::at(std::uint64_t key) const {
  const Node* node = version_ ? version_->root.get() : nullptr;
  while (node != nullptr && node->splitBit != 0)
    node = ((key & node->splitBit) == 0 ? node->low : node->high).get();
  return node != nullptr && node->prefix == key ? node->time : 0;
}

void VectorClock::advanceEntry(std::uint64_t key, std::uint64_t time) {
  if (at(key) < time)
    version_ = new Version{mergeTrees(version_ ? version_->root : nullptr, makeLeaf({key, time}))};
}

void VectorClock::recordRelease(std::uint64_t key, std::uint64_t time) {
  assert(time != 0 && "time 0 denotes a missing release");
  const Version emptyVersion;
  const Version& current = version_ ? *version_ : emptyVersion;
  version_ = new Version{mergeTrees(current.root, makeLeaf({key, time})), {key, time}, current.lastRelease};
}

void VectorClock::joinDistinct(const VectorClock& other) {
  const auto includesRelease = [](const VectorClock& clock, Entry release) {
    return release.time != 0 && clock.at(release.key) >= release.time;
  };
  const Version& otherVersion = *other.version_;
  if (includesRelease(*this, otherVersion.lastRelease))
    return;
  if (empty() || includesRelease(other, version_->lastRelease)) {
    version_ = other.version_;
  } else if (includesRelease(*this, otherVersion.previousRelease)) {
    advanceEntry(otherVersion.lastRelease.key, otherVersion.lastRelease.time);
  } else {
    const Tree merged = mergeTrees(version_->root, otherVersion.root);
    if (merged == otherVersion.root)
      version_ = other.version_;
    else if (merged != version_->root)
      version_ = new Version{merged};
  }
}

} // namespace clsim
