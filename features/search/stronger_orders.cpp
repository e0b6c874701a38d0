// Finds the weakest fences or memory orders that forbid a reordered run.

#include "features/search/reordering_diagnostics.hpp"

#include "core/format.hpp"
#include "simulator/reordering/witnesses.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace clsim {
namespace {

using Kind = GraphEvent::Kind;
using enum MemoryOrder;

/// The memory order to give the accesses or fences at each location, with device scope.
using Orders = std::map<SourceRange, MemoryOrder>;

std::string_view getOrderName(MemoryOrder order) {
  return order == Acquire          ? "acquire"
         : order == Release        ? "release"
         : order == AcquireRelease ? "acq_rel"
                                   : "seq_cst";
}

bool isForbiddenWith(const Orders& orders, ExecutionGraph graph) {
  for (GraphEvent& event : graph.events)
    if (const auto change = orders.find(event.anySite->getLocation());
        change != orders.end() && event.kind != Kind::SyncPoint) {
      event.order = change->second;
      event.scope = MemoryScope::Device;
      event.isAtomic = event.kind == Kind::Access;
      event.isVolatile = false;
      event.spaces |= event.kind == Kind::Fence ? kLocalFence | kGlobalFence : 0;
    }
  return !hasThinAirFreeWitness(graph);
}

/// Returns whether a work-item modifies memory at or after `location`. An update that changes nothing, such
/// as `atomic_or` with 0, could also carry a release, but suggesting that would be confusing.
bool writesAtOrAfter(const ExecutionGraph& graph, const SourceRange& location) {
  std::set<ItemId> reachedItems;
  return std::ranges::any_of(graph.events, [&](const GraphEvent& event) {
    if (event.anySite->getLocation() == location)
      reachedItems.insert(event.id.item);
    return reachedItems.contains(event.id.item) && event.writes && event.writtenValue != event.readValue;
  });
}

/// Gives every event of `kind` the order `strongest`, and then weakens or removes each that is not needed.
/// Returns an empty map if even the strongest orders allow the run.
Orders findWeakestOrders(const ExecutionGraph& graph, Kind kind, MemoryOrder strongest) {
  Orders orders;
  for (const GraphEvent& event : graph.events)
    if (event.kind == kind && event.order != SequentiallyConsistent)
      orders[event.anySite->getLocation()] = strongest;
    else if (event.kind == kind && event.scope != MemoryScope::Device)
      orders[event.anySite->getLocation()] = SequentiallyConsistent;
  if (!isForbiddenWith(orders, graph))
    return {};
  for (const auto& [location, order] : Orders(orders)) {
    orders.erase(location);
    const bool publishes = writesAtOrAfter(graph, location);
    for (const MemoryOrder weaker :
         {publishes ? Release : Acquire, publishes ? Acquire : Release, AcquireRelease, order})
      if (!isForbiddenWith(orders, graph))
        orders[location] = weaker;
  }
  return orders;
}

std::string formatOrders(const Orders& orders) {
  std::map<MemoryOrder, std::set<std::uint32_t>, std::greater<>> lines;
  for (const auto& [location, order] : orders)
    lines[order].insert(location.line);
  std::vector<std::string> parts;
  parts.reserve(lines.size());
  for (const auto& [order, lineNumbers] : lines)
    parts.push_back(fmt::format("'memory_order_{}' on {}", getOrderName(order), formatLineList(lineNumbers)));
  return formatList(parts);
}

bool isForbiddenByVolatile(ExecutionGraph graph) {
  for (GraphEvent& event : graph.events)
    if (event.kind == Kind::Access && !event.isAtomic) {
      event.isVolatile = true;
      event.scope = MemoryScope::Device;
    }
  return !hasThinAirFreeWitness(graph);
}

} // namespace

std::string suggestStrongerOrders(const ExecutionGraph& graph) {
  if (isForbiddenByVolatile(graph))
    return "'volatile' or a barrier forbids that";
  const bool hasLegacyFence = std::ranges::any_of(graph.events, [](const GraphEvent& event) {
    return event.kind == Kind::Fence && event.anySite->is<op::Fence>() &&
           event.anySite->as<op::Fence>().isLegacy;
  });
  for (const MemoryOrder strongest : {AcquireRelease, SequentiallyConsistent}) {
    if (const Orders fences = findWeakestOrders(graph, Kind::Fence, strongest); !fences.empty())
      return fmt::format("{}'atomic_work_item_fence' with {}, for global and local memory and at "
                         "'memory_scope_device', forbids that",
                         hasLegacyFence ? "'mem_fence' reaches no further than the work-group; " : "",
                         formatOrders(fences));
    if (const Orders accesses = findWeakestOrders(graph, Kind::Access, strongest); !accesses.empty())
      return fmt::format("atomics with {}, at 'memory_scope_device', forbid that", formatOrders(accesses));
  }
  return {};
}

} // namespace clsim
