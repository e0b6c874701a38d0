// Lock-step execution and the identity of a barrier follow the source's nesting, which LLVM's LoopInfo does
// not: it puts `if (c) { barrier(); break; }` outside its loop. Clang lays out the blocks of a loop statement
// contiguously, so each of them gets a virtual edge to the loop header. The loops are then the strongly
// connected components, and recursively those of each component without the edges to its header. This also
// handles any `goto`, including irreducible ones.

#include "frontend/ir_emitter.hpp"
#include "frontend/lowering.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include <algorithm>
#include <cassert>
#include <map>
#include <numeric>

namespace clsim {
namespace {

using Node = unsigned; ///< The index of a block in Clang's layout.
using Nodes = std::vector<Node>;
using Graph = std::vector<llvm::SmallVector<Node, 2>>;

/// Finds the strongly connected components of a subgraph with Tarjan's algorithm. Each component is sorted.
class SccFinder {
public:
  SccFinder(const Graph& graph, const Nodes& subgraph) : graph_(graph) {
    for (const Node node : subgraph)
      state_[node] = {};
    for (const Node node : subgraph)
      if (state_[node].preorderIndex == 0)
        visit(node);
  }

  /// Returns the components in topological order. Ties are broken by the block layout.
  std::vector<Nodes> sortTopologically() && {
    std::vector<unsigned> inDegrees(components_.size());
    for (unsigned from = 0; from < components_.size(); ++from)
      forEachSuccessor(from, [&](unsigned to) { ++inDegrees[to]; });
    std::map<Node, unsigned> ready;
    for (unsigned i = 0; i < components_.size(); ++i)
      if (inDegrees[i] == 0)
        ready[components_[i].front()] = i;
    std::vector<Nodes> ordered;
    while (!ready.empty()) {
      const unsigned next = ready.extract(ready.begin()).mapped();
      forEachSuccessor(next, [&](unsigned to) {
        if (--inDegrees[to] == 0)
          ready[components_[to].front()] = to;
      });
      ordered.push_back(std::move(components_[next]));
    }
    return ordered;
  }

private:
  static constexpr unsigned kUnassigned = ~0U;
  struct NodeState {
    unsigned preorderIndex = 0;
    unsigned component = kUnassigned;
  };

  unsigned visit(Node node) {
    const std::size_t depth = stack_.size();
    stack_.push_back(node);
    unsigned lowLink = state_[node].preorderIndex = ++visitCount_;
    for (const Node next : graph_[node])
      if (const auto found = state_.find(next);
          found != state_.end() && found->second.component == kUnassigned)
        lowLink =
            std::min(lowLink, found->second.preorderIndex == 0 ? visit(next) : found->second.preorderIndex);
    if (lowLink == state_[node].preorderIndex) {
      Nodes& members =
          components_.emplace_back(stack_.begin() + static_cast<std::ptrdiff_t>(depth), stack_.end());
      stack_.resize(depth);
      std::ranges::sort(members);
      for (const Node member : members)
        state_[member].component = components_.size() - 1;
    }
    return lowLink;
  }

  template <class Visit>
  void forEachSuccessor(unsigned component, Visit visit) const {
    for (const Node node : components_[component])
      for (const Node next : graph_[node])
        if (const auto found = state_.find(next);
            found != state_.end() && found->second.component != component)
          visit(found->second.component);
  }

  const Graph& graph_;
  llvm::DenseMap<Node, NodeState> state_;
  Nodes stack_;
  std::vector<Nodes> components_;
  unsigned visitCount_ = 0;
};

/// Returns the start and end locations of the loop statement of `backEdge`, or an empty vector if it has
/// none.
llvm::SmallVector<llvm::DILocation*, 2> getLoopStatementBounds(const llvm::Instruction& backEdge) {
  llvm::SmallVector<llvm::DILocation*, 2> bounds;
  if (const llvm::MDNode* loop = backEdge.getMetadata(llvm::LLVMContext::MD_loop))
    for (const llvm::MDOperand& operand : loop->operands())
      if (auto* location = llvm::dyn_cast_or_null<llvm::DILocation>(operand.get()))
        bounds.push_back(location);
  return bounds;
}

bool startsBetween(const llvm::BasicBlock& block, const llvm::DILocation& start,
                   const llvm::DILocation& end) {
  const auto getPosition = [](const llvm::DILocation& location) {
    return std::pair(location.getLine(), location.getColumn());
  };
  for (const llvm::Instruction& instruction : block)
    for (const llvm::DILocation* location = instruction.getDebugLoc().get(); location != nullptr;
         location = location->getInlinedAt())
      if (location->getInlinedAt() == start.getInlinedAt() && location->getLine() != 0)
        return location->getFile() == start.getFile() && getPosition(start) < getPosition(*location) &&
               getPosition(*location) < getPosition(end);
  return false;
}

class LoopBuilder {
public:
  explicit LoopBuilder(Lowering& lowering) : lowering_(lowering) {
    llvm::DenseMap<const llvm::BasicBlock*, Node> nodeByBlock;
    for (llvm::BasicBlock& block : *lowering.function) {
      nodeByBlock[&block] = blocks_.size();
      blocks_.push_back(&block);
    }
    graph_.resize(blocks_.size());
    std::map<Node, Node> lastBackEdges;
    for (Node node = 0; node < blocks_.size(); ++node)
      for (const llvm::BasicBlock* successor : llvm::successors(blocks_[node])) {
        graph_[node].push_back(nodeByBlock[successor]);
        if (nodeByBlock[successor] <= node &&
            !getLoopStatementBounds(*blocks_[node]->getTerminator()).empty())
          lastBackEdges[nodeByBlock[successor]] = node;
      }
    for (const auto& [header, last] : lastBackEdges)
      addVirtualBackEdges(header, last);
  }

  void run() {
    Nodes allNodes(blocks_.size());
    std::iota(allNodes.begin(), allNodes.end(), 0);
    layOutComponents(allNodes, kNoLoop);
    assert(order_.size() == lowering_.function->size() && "each block and latch is laid out exactly once");
    for (std::size_t i = 1; i < order_.size(); ++i)
      order_[i]->moveAfter(order_[i - 1]);
    for (llvm::BasicBlock* block : order_)
      addLoopEntries(*block);
  }

private:
  void addVirtualBackEdges(Node header, Node last) {
    // A body that ends in `break` has blocks after its last back edge.
    const auto bounds = getLoopStatementBounds(*blocks_[last]->getTerminator());
    while (last + 1 < blocks_.size() && startsBetween(*blocks_[last + 1], *bounds.front(), *bounds.back()))
      ++last;
    for (Node node = header + 1; node <= last; ++node)
      graph_[node].push_back(header);
  }

  void layOutComponents(const Nodes& subgraph, LoopId enclosing) {
    for (const Nodes& component : SccFinder(graph_, subgraph).sortTopologically()) {
      const Node header = component.front();
      if (component.size() == 1 && !llvm::is_contained(graph_[header], header))
        appendBlock(blocks_[header], enclosing);
      else
        addLoop(component, enclosing);
    }
  }

  void addLoop(const Nodes& members, LoopId parent) {
    std::vector<Loop>& loops = lowering_.model.loops;
    const auto id = static_cast<LoopId>(loops.size());
    loops.push_back({.parent = parent, .depth = parent == kNoLoop ? 0 : loops[parent].depth + 1});
    llvm::BasicBlock* header = blocks_[members.front()];
    llvm::BasicBlock* latch = createJumpBlock(header);
    llvm::DebugLoc loopLocation = header->getFirstNonPHIIt()->getDebugLoc();
    for (const Node node : members) {
      llvm::erase(graph_[node], members.front());
      llvm::Instruction* terminator = blocks_[node]->getTerminator();
      if (!llvm::is_contained(llvm::successors(terminator), header))
        continue;
      const auto bounds = getLoopStatementBounds(*terminator);
      loopLocation = bounds.empty() ? terminator->getDebugLoc().get() : bounds.front();
      terminator->setMetadata(llvm::LLVMContext::MD_loop, nullptr);
      redirectEdge(*terminator, header, latch);
    }
    latch->getTerminator()->setDebugLoc(loopLocation);
    IrEmitter ir(lowering_, latch->getTerminator());
    const auto& site = ir.addSite<op::LoopLatch>();
    ir.emitOperation(site, {ir.getTrue()});
    loops[id].latch = site.id;
    layOutComponents(members, id);
    appendBlock(latch, id);
  }

  void addLoopEntries(llvm::BasicBlock& block) {
    const LoopId from = lowering_.loopByBlock[&block];
    const llvm::SmallSetVector<llvm::BasicBlock*, 4> targets(llvm::succ_begin(&block),
                                                             llvm::succ_end(&block));
    for (llvm::BasicBlock* target : targets) {
      const LoopId to = lowering_.loopByBlock[target];
      if (enclosesLoop(to, from))
        continue;
      llvm::BasicBlock* entry = createJumpBlock(target);
      entry->moveAfter(&block);
      lowering_.loopByBlock[entry] = from;
      redirectEdge(*block.getTerminator(), target, entry);
      IrEmitter ir(lowering_, entry->getTerminator());
      for (LoopId loop = to; !enclosesLoop(loop, from); loop = lowering_.model.loops[loop].parent) {
        auto& site = ir.addSite<op::LoopEntry>();
        site.loop = loop;
        ir.emitOperation(site);
      }
    }
  }

  [[nodiscard]] bool enclosesLoop(LoopId outer, LoopId inner) const {
    while (inner != outer && inner != kNoLoop)
      inner = lowering_.model.loops[inner].parent;
    return inner == outer;
  }

  llvm::BasicBlock* createJumpBlock(llvm::BasicBlock* target) const {
    llvm::BasicBlock* block = llvm::BasicBlock::Create(target->getContext(), "", lowering_.function);
    llvm::BranchInst::Create(target, block);
    return block;
  }

  /// Redirects the edge from `terminator` to `target` through `jumpBlock`. `jumpBlock` needs no phis, because
  /// Clang's phis only merge the operands of one expression, and no jump enters an expression.
  static void redirectEdge(llvm::Instruction& terminator, llvm::BasicBlock* target,
                           llvm::BasicBlock* jumpBlock) {
    target->replacePhiUsesWith(terminator.getParent(), jumpBlock);
    terminator.replaceSuccessorWith(target, jumpBlock);
  }

  void appendBlock(llvm::BasicBlock* block, LoopId loop) {
    order_.push_back(block);
    lowering_.loopByBlock[block] = loop;
  }

  Lowering& lowering_;
  std::vector<llvm::BasicBlock*> blocks_;
  Graph graph_;
  std::vector<llvm::BasicBlock*> order_;
};

} // namespace

void structureLoops(Lowering& lowering) {
  assert(lowering.model.loops.empty() && lowering.loopByBlock.empty() && "loops are structured only once");
  LoopBuilder(lowering).run();
}

} // namespace clsim
