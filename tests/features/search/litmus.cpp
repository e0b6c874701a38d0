#include "tests/features/search/litmus.hpp"

#include "core/random.hpp"

#include <array>

#include <fmt/core.h>

namespace clsim::litmus {
namespace {

/// Returns a random memory order for `action`. `baseStrength` keeps the orders of one program similar, since
/// a single relaxed access would allow nearly every outcome.
Order selectOrder(Action action, std::uint64_t baseStrength, Random& random) {
  const std::uint64_t strength = random.drawBelow(5) == 0 ? random.drawBelow(3) : baseStrength;
  if (strength == 2)
    return Order::SeqCst;
  if (strength == 0 && action != Action::Fence)
    return Order::Relaxed;
  if (action == Action::Load || action == Action::Store)
    return action == Action::Load ? Order::Acquire : Order::Release;
  return std::array{Order::Acquire, Order::Release, Order::AcqRel, Order::AcqRel}[random.drawBelow(4)];
}

std::string formatOperation(const Operation& operation, std::size_t resultIndex) {
  const std::string orderAndScope =
      fmt::format("memory_order_{}, memory_scope_{}",
                  std::array{"relaxed", "acquire", "release", "acq_rel",
                             "seq_cst"}[static_cast<std::size_t>(operation.order)],
                  operation.hasDeviceScope ? "device" : "work_group");
  if (operation.action == Action::Fence)
    return fmt::format("atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, {});", orderAndScope);
  return fmt::format(
      "{}{}atomic_{}_explicit(&g[{}], {}{});",
      operation.guardValue ? fmt::format("if (r == {}) ", *operation.guardValue) : "",
      operation.reads() ? fmt::format("seen[{}] = r = ", resultIndex) : "",
      std::array{"load", "store", "exchange", "fetch_add"}[static_cast<std::size_t>(operation.action)],
      operation.location,
      operation.writes() ? fmt::format("{}{}, ", operation.addsLastRead ? "r + " : "", operation.value) : "",
      orderAndScope);
}

} // namespace

Litmus Litmus::generate(std::uint64_t seed) {
  using enum Action;
  Random random(seed);
  const std::uint64_t itemCount = std::array{2, 2, 2, 3, 3, 4}[random.drawBelow(6)];
  Litmus program{std::vector<std::vector<Operation>>(itemCount),
                 itemCount % 2 == 0 && random.drawBelow(2) == 0 ? 2 : 1};
  const std::uint64_t baseStrength = random.drawBelow(3);
  const bool isFenced = random.drawBelow(3) == 0;
  std::array<int, kLocationCount> writeCounts{};
  for (std::size_t item = 0; item < itemCount; ++item) {
    std::vector<Operation>& operations = program.items[item];
    const std::uint64_t accessCount = itemCount == 2         ? 2 + random.drawBelow(4) / 3
                                      : item + 2 < itemCount ? 1
                                                             : 2;
    bool hasRead = false;
    for (std::uint64_t index = 0; index < accessCount; ++index) {
      if (isFenced && index == 1)
        operations.push_back({.action = Fence,
                              .order = selectOrder(Fence, baseStrength, random),
                              .hasDeviceScope = random.drawBelow(5) != 0});
      Operation operation{
          std::array{Load, Load, Load, Store, Store, Store, Exchange, Add}[random.drawBelow(8)],
          static_cast<int>((item + index + random.drawBelow(8) / 7) % kLocationCount)};
      operation.value = operation.writes() ? ++writeCounts[operation.location] : 0;
      operation.order = selectOrder(operation.action, isFenced ? 0 : baseStrength, random);
      operation.hasDeviceScope = random.drawBelow(8) != 0;
      operation.addsLastRead = hasRead && operation.writes() && random.drawBelow(5) == 0;
      if (hasRead && index + 1 == accessCount && random.drawBelow(5) == 0)
        operation.guardValue = random.drawBelow(2);
      hasRead = hasRead || operation.reads();
      operations.push_back(operation);
    }
  }
  return program;
}

std::string Litmus::toSource() const {
  std::string text = "kernel void litmus(global atomic_int *g, global int *seen) {\n  int r = 0;\n";
  for (std::size_t item = 0; item < items.size(); ++item) {
    text += fmt::format("  if (get_global_id(0) == {}) {{\n", item);
    for (std::size_t index = 0; index < items[item].size(); ++index)
      text += fmt::format("    {}\n", formatOperation(items[item][index], item * kMaxOperationCount + index));
    text += "  }\n";
  }
  return text + "}\n";
}

std::string Litmus::formatLaunchOptions() const {
  return fmt::format("--global {} --local {} --options -cl-std=CL2.0 --arg g=zeros:{} --arg seen=zeros:{}",
                     items.size(), groupSize, kLocationCount, items.size() * kMaxOperationCount);
}

} // namespace clsim::litmus
