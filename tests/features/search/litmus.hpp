#pragma once

// Litmus tests of atomics and fences, and a reference checker for their outcomes that shares no code with
// clsim.

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace clsim::litmus {

enum class Action : std::uint8_t { Load, Store, Exchange, Add, Fence };
enum class Order : std::uint8_t { Relaxed, Acquire, Release, AcqRel, SeqCst };

struct Operation {
  Action action = Action::Load;
  int location = 0;
  int value = 0;
  Order order = Order::Relaxed;
  bool hasDeviceScope = true; ///< If false, the scope is the work-group.
  bool addsLastRead = false;  ///< Adds the last value read to `value`.
  /// Runs only if the last read returned this. Only for a work-item's last operation.
  std::optional<int> guardValue;

  [[nodiscard]] bool reads() const { return action != Action::Store && action != Action::Fence; }
  [[nodiscard]] bool writes() const { return action != Action::Load && action != Action::Fence; }
};

struct Litmus {
  static constexpr int kLocationCount = 2;
  static constexpr int kMaxOperationCount = 4;

  std::vector<std::vector<Operation>> items;
  int groupSize = 1;

  static Litmus generate(std::uint64_t seed);
  [[nodiscard]] std::string toSource() const;
  [[nodiscard]] std::string formatLaunchOptions() const;
};

/// The final value of each location, and then kMaxOperationCount values per work-item: what each operation
/// read, or 0.
using Values = std::vector<int>;

/// Returns the outcomes that the memory model allows for `program`. Checks every reads-from relation and
/// modification order against the axioms of Batty, Donaldson and Wickerson (POPL 2016), and rejects cycles of
/// dependencies and reads-from.
std::set<Values> computeAllowedOutcomes(const Litmus& program);

} // namespace clsim::litmus
