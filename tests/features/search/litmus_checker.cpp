// An axiomatic memory-model checker for litmus tests (Batty, Donaldson and Wickerson, POPL 2016).

#include "tests/features/search/litmus.hpp"

#include <algorithm>
#include <array>
#include <functional>

namespace clsim::litmus {
namespace {

constexpr std::size_t kMaxEventCount = 16;

/// A relation on at most kMaxEventCount events, with the operators of the paper.
struct Relation {
  std::array<std::uint16_t, kMaxEventCount> rows{};

  [[nodiscard]] bool has(std::size_t a, std::size_t b) const { return (rows[a] >> b & 1U) != 0; }
  void add(std::size_t a, std::size_t b) { rows[a] |= 1U << b; }

  static Relation fromPredicate(std::size_t size,
                                const std::function<bool(std::size_t, std::size_t)>& predicate) {
    Relation result;
    for (std::size_t a = 0; a < size; ++a)
      for (std::size_t b = 0; b < size; ++b)
        if (predicate(a, b))
          result.add(a, b);
    return result;
  }
  friend Relation operator|(Relation a, const Relation& b) {
    std::ranges::transform(a.rows, b.rows, a.rows.begin(), std::bit_or());
    return a;
  }
  friend Relation operator&(Relation a, const Relation& b) {
    std::ranges::transform(a.rows, b.rows, a.rows.begin(), std::bit_and());
    return a;
  }
  /// Relational composition.
  friend Relation operator*(const Relation& first, const Relation& second) {
    Relation result;
    for (std::size_t a = 0; a < kMaxEventCount; ++a)
      for (std::size_t b = 0; first.rows[a] >> b != 0; ++b)
        result.rows[a] |= first.has(a, b) ? second.rows[b] : 0;
    return result;
  }
  [[nodiscard]] Relation getReflexiveClosure() const {
    Relation result = *this;
    for (std::size_t a = 0; a < kMaxEventCount; ++a)
      result.add(a, a);
    return result;
  }
  [[nodiscard]] Relation getInverse() const {
    return fromPredicate(kMaxEventCount, [this](std::size_t a, std::size_t b) { return has(b, a); });
  }
  [[nodiscard]] Relation getTransitiveClosure() const {
    Relation result = *this;
    for (std::size_t length = 1; length < kMaxEventCount; length *= 2)
      result = result | result * result;
    return result;
  }
  [[nodiscard]] bool isIrreflexive() const {
    return (*this & Relation().getReflexiveClosure()).rows == Relation().rows;
  }
};

struct Event : Operation {
  int item = -1; ///< -1 for the initializing writes.
  int index = 0;
  int lastRead = -1; ///< The event that `r` comes from.
};

/// Enumerates the executions that consist of exactly `events`. `skipped` are the guarded operations that do
/// not run.
class ExecutionEnumerator {
public:
  ExecutionEnumerator(const Litmus& program, std::vector<Event> events, std::vector<Event> skipped,
                      std::set<Values>& outcomes)
      : program_(program), events_(std::move(events)), skipped_(std::move(skipped)), outcomes_(outcomes) {
    for (std::size_t event = 0; event < events_.size(); ++event)
      if (events_[event].writes())
        modificationOrders_[events_[event].location].push_back(event);
  }

  void enumerate() {
    do
      do
        chooseSource(0);
      while (std::next_permutation(modificationOrders_[0].begin() + 1, modificationOrders_[0].end()));
    while (std::next_permutation(modificationOrders_[1].begin() + 1, modificationOrders_[1].end()));
  }

private:
  void chooseSource(std::size_t event) {
    if (event == events_.size())
      return isConsistent() ? recordOutcome() : void();
    if (!events_[event].reads())
      return chooseSource(event + 1);
    for (const std::size_t write : modificationOrders_[events_[event].location]) {
      source_[event] = write;
      chooseSource(event + 1);
    }
  }

  Relation makeRelation(const std::function<bool(const Event&, const Event&)>& predicate) const {
    return Relation::fromPredicate(
        events_.size(), [&](std::size_t a, std::size_t b) { return predicate(events_[a], events_[b]); });
  }
  Relation makeIdentityOn(const std::function<bool(const Event&)>& predicate) const {
    return makeRelation([&](const Event& a, const Event& b) { return &a == &b && predicate(a); });
  }

  /// The relations: sb is sequenced-before, rf reads-from, mo modification order, fr from-read,
  /// sw synchronizes-with and hb happens-before.
  [[nodiscard]] bool isConsistent() const {
    Relation rf;
    Relation mo;
    Relation dependency;
    for (std::size_t event = 0; event < events_.size(); ++event) {
      if (events_[event].reads())
        rf.add(source_[event], event);
      if (events_[event].addsLastRead || events_[event].guardValue)
        dependency.add(events_[event].lastRead, event);
    }
    for (const std::vector<std::size_t>& order : modificationOrders_)
      for (std::size_t later = 1; later < order.size(); ++later)
        mo.add(order[later - 1], order[later]);
    mo = mo.getTransitiveClosure();
    const Relation rfInverse = rf.getInverse();
    if (!(rf | mo * mo * rfInverse | mo * rf).isIrreflexive() ||
        !(rf | dependency).getTransitiveClosure().isIrreflexive())
      return false;

    const Relation sb =
        makeRelation([](const Event& a, const Event& b) { return a.item == b.item && a.index < b.index; });
    const Relation inclusive = makeRelation([&](const Event& a, const Event& b) {
      return a.item / program_.groupSize == b.item / program_.groupSize ||
             (a.hasDeviceScope && b.hasDeviceScope);
    });
    const Relation fences = makeIdentityOn([](const Event& e) { return e.action == Action::Fence; });
    const Relation continuesSequence =
        makeRelation([](const Event& a, const Event& b) { return a.item == b.item || b.reads(); });
    const Relation sequence =
        Relation::fromPredicate(events_.size(), [&](std::size_t head, std::size_t member) {
          const unsigned upToMember = mo.rows[head] & ~mo.rows[member];
          return mo.has(head, member) && (upToMember & ~continuesSequence.rows[head]) == 0;
        });
    const Relation releases = makeIdentityOn([](const Event& e) { return e.order >= Order::Release; });
    const Relation acquires =
        makeIdentityOn([](const Event& e) { return e.order == Order::Acquire || e.order >= Order::AcqRel; });
    const Relation sw = inclusive & (releases * (fences * sb).getReflexiveClosure() *
                                     (inclusive & (sequence.getReflexiveClosure() * rf)) *
                                     (sb * fences).getReflexiveClosure() * acquires);
    const Relation hb = (sb | sw).getTransitiveClosure();
    const Relation fr =
        (rfInverse * mo) & makeRelation([](const Event& a, const Event& b) { return &a != &b; });
    const Relation seqCst = makeIdentityOn([](const Event& e) { return e.order == Order::SeqCst; });
    const Relation total = inclusive & (seqCst * (fences * sb).getReflexiveClosure() * (hb | fr | mo) *
                                        (sb * fences).getReflexiveClosure() * seqCst);
    return hb.isIrreflexive() && (rf * hb).isIrreflexive() &&
           (rfInverse.getReflexiveClosure() * mo * rf.getReflexiveClosure() * hb).isIrreflexive() &&
           total.getTransitiveClosure().isIrreflexive();
  }

  [[nodiscard]] int getReadValue(std::size_t event) const { return getWrittenValue(source_[event]); }
  [[nodiscard]] int getWrittenValue(std::size_t index) const {
    const Event& event = events_[index];
    return event.value + (event.addsLastRead ? getReadValue(event.lastRead) : 0) +
           (event.action == Action::Add ? getReadValue(index) : 0);
  }

  void recordOutcome() {
    const auto passesGuard = [&](const Event& e) {
      return !e.guardValue || getReadValue(e.lastRead) == *e.guardValue;
    };
    if (!std::ranges::all_of(events_, passesGuard) || std::ranges::any_of(skipped_, passesGuard))
      return;
    Values values(Litmus::kLocationCount + program_.items.size() * Litmus::kMaxOperationCount);
    for (int location = 0; location < Litmus::kLocationCount; ++location)
      values[location] = getWrittenValue(modificationOrders_[location].back());
    for (std::size_t event = 0; event < events_.size(); ++event)
      if (events_[event].reads())
        values[Litmus::kLocationCount + events_[event].item * Litmus::kMaxOperationCount +
               events_[event].index] = getReadValue(event);
    outcomes_.insert(values);
  }

  const Litmus& program_;
  std::vector<Event> events_;
  std::vector<Event> skipped_;
  std::set<Values>& outcomes_;
  std::array<std::vector<std::size_t>, Litmus::kLocationCount> modificationOrders_;
  std::array<std::size_t, kMaxEventCount> source_{};
};

} // namespace

std::set<Values> computeAllowedOutcomes(const Litmus& program) {
  std::set<Values> outcomes;
  for (unsigned skipMask = 0; skipMask < 1U << program.items.size(); ++skipMask) {
    std::vector<Event> events = {{{Action::Store, 0}}, {{Action::Store, 1}}};
    std::vector<Event> skipped;
    for (int item = 0; item < std::ssize(program.items); ++item) {
      int lastRead = -1;
      for (int index = 0; const Operation& operation : program.items[item]) {
        const bool isSkipped = operation.guardValue && (skipMask >> item & 1U) != 0;
        (isSkipped ? skipped : events).push_back({operation, item, index++, lastRead});
        lastRead = operation.reads() ? static_cast<int>(events.size() - 1) : lastRead;
      }
    }
    if (std::ssize(skipped) == std::popcount(skipMask))
      ExecutionEnumerator(program, events, skipped, outcomes).enumerate();
  }
  return outcomes;
}

} // namespace clsim::litmus
