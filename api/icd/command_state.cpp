#include "api/icd/command_state.hpp"

#include "api/icd/api_lock.hpp"
#include "api/icd/reporter.hpp"

#include <algorithm>

namespace clsim::icd {
namespace {

struct ChainTable {
  std::uint64_t startCount = 0;
  std::vector<std::uint64_t> chainTails; ///< The start number of each chain's last command.
  std::vector<std::uint64_t> freeChains; ///< The chains whose last command is host-synchronized.
};

ChainTable& getChainTable() {
  return getSingleton<ChainTable>();
}

bool isChainTail(const CommandState& command) {
  return command.startNumber != 0 && getChainTable().chainTails[command.chainIndex] == command.startNumber;
}

std::uint64_t selectChain(const CommandStateList& predecessors) {
  for (const CommandStateRef& command : predecessors)
    if (!command->isHostSynchronized() && isChainTail(*command))
      return command->chainIndex;
  if (getChainTable().freeChains.empty()) {
    getChainTable().chainTails.push_back(0);
    return getChainTable().chainTails.size() - 1;
  }
  const std::uint64_t chain = getChainTable().freeChains.back();
  getChainTable().freeChains.pop_back();
  return chain;
}

void reportUnflushedDependency(const CommandState& command, const CommandState& dependency) {
  Finding finding{.kind = FindingKind::Api,
                  .message = fmt::format("{} waits for an event of queue {}, which nothing has flushed",
                                         command.name, dependency.queue->number)};
  setPrimaryLocation(finding, command.call->stack);
  addHostNote(finding, dependency.call->stack,
              fmt::format("{} returns the event", dependency.call->function));
  if (const CallRef waitCall = CurrentCall::getCall(); waitCall != command.call)
    addHostNote(finding, waitCall->stack, fmt::format("{} may never return", waitCall->function));
  finding.notes.push_back({.text = "a driver need not start a queue's commands until that queue is flushed"});
  finding.notes.push_back(
      {Note::Kind::Help, fmt::format("call clFlush on queue {} first", dependency.queue->number)});
  reportHostFinding(finding, "unflushed " + command.name);
}

/// Marks `finishedCommands` and their transitive predecessors, and returns the newly marked commands in
/// execution order.
CommandStateList markTransitively(const CommandStateList& finishedCommands) {
  CommandStateList markedCommands;
  const auto markCommand = [&](const CommandStateRef& command) {
    if (command->isHostSynchronized())
      return;
    command->firstStartAfterSync = getChainTable().startCount + 1;
    markedCommands.push_back(command);
  };
  std::ranges::for_each(finishedCommands, markCommand);
  for (std::size_t index = 0; index < markedCommands.size();) // The list grows during the loop.
    std::ranges::for_each(markedCommands[index++]->predecessors, markCommand);
  std::ranges::sort(markedCommands, {}, &CommandState::startNumber);
  return markedCommands;
}

void finishSynchronization(const CommandStateList& synchronizedCommands) {
  for (const CommandStateRef& command : synchronizedCommands) {
    if (isChainTail(*command))
      getChainTable().freeChains.push_back(command->chainIndex);
    command->predecessors.clear();
    command->clock = {};
    for (const std::function<void()>& action : std::exchange(command->syncActions, {}))
      action();
  }
}

} // namespace

// Iterative, because recursively destroying a long unsynchronized queue would overflow the stack.
CommandState::~CommandState() {
  while (!predecessors.empty()) {
    const CommandStateRef last = std::move(predecessors.back());
    predecessors.pop_back();
    if (last.use_count() == 1)
      std::ranges::copy(std::exchange(last->predecessors, {}), std::back_inserter(predecessors));
  }
}

bool CommandState::isRetired() const {
  return isHostSynchronized() && firstStartAfterSync <= getChainTable().startCount;
}

bool CommandState::precedes(const CommandState& runningCommand) const {
  return isRetired() || runningCommand.clock.at(chainIndex) >= startNumber;
}

void CommandState::assignClock() {
  for (const CommandStateRef& command : predecessors)
    clock.join(command->clock);
  chainIndex = selectChain(predecessors);
  startNumber = getChainTable().chainTails[chainIndex] = ++getChainTable().startCount;
  clock.advanceEntry(chainIndex, startNumber);
}

void markHostSynchronized(const CommandStateList& finishedCommands) {
  finishSynchronization(markTransitively(finishedCommands));
}

void synchronizeAfterWait(const CommandStateList& finishedCommands) {
  const CommandStateList synchronizedCommands = markTransitively(finishedCommands);
  for (const CommandStateRef& command : synchronizedCommands)
    for (const CommandStateRef& dependency : command->predecessors)
      // Another thread may still flush the commands that it enqueued.
      if (dependency->queue != command->queue && !dependency->isFlushed() && !dependency->isRetired() &&
          dependency->call->thread == std::this_thread::get_id())
        reportUnflushedDependency(*command, *dependency);
  finishSynchronization(synchronizedCommands);
}

} // namespace clsim::icd
