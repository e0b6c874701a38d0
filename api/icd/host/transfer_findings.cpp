// The `host-race` findings for pending transfers.

#include "api/icd/host/pending_transfers.hpp"
#include "api/icd/reporter.hpp"
#include "core/format.hpp"

namespace clsim::icd {
namespace {

/// Returns text such as "that clEnqueueReadBuffer may still be writing".
std::string describePendingAccess(const TransferRange& transfer) {
  return fmt::format("that {} may still be {}", transfer.command->name,
                     transfer.isDestination ? "writing" : "reading");
}

std::string describeTransfer(const TransferRange& transfer) {
  return fmt::format("{} returns immediately, and uses {} of host memory until its command has completed",
                     transfer.command->call->function, formatCount(transfer.addresses.size(), "byte"));
}

void reportWithWaitHelp(Finding finding, const TransferRange& transfer) {
  const bool canBlock = transfer.command->name == transfer.command->call->function;
  finding.notes.push_back(
      {Note::Kind::Help, fmt::format("first wait for the command, with clWaitForEvents or clFinish{}",
                                     canBlock ? ", or make the call blocking" : "")});
  reportHostFinding(finding, "loan " + transfer.command->name, &transfer.command->call->stack);
}

} // namespace

void reportTransferAccess(const TransferRange& transfer, const AccessViolation& violation) {
  Finding finding{.kind = FindingKind::HostRace,
                  .message = fmt::format("the host {} memory {}", violation.writes ? "writes" : "reads",
                                         describePendingAccess(transfer))};
  const ByteRange bounds = transfer.addresses.getBounds();
  setPrimaryLocation(finding, violation.stack,
                     fmt::format("at or near byte {}", violation.address - bounds.begin));
  addHostNote(finding, transfer.command->call->stack, describeTransfer(transfer));
  if (!violation.writes)
    finding.notes.push_back({.text =
                                 "until then clsim fills it with poison; a device leaves the old bytes, or "
                                 "some of the new ones"});
  reportWithWaitHelp(std::move(finding), transfer);
}

void reportModifiedTransfer(const TransferRange& transfer, bool isFreed) {
  Finding finding{.kind = FindingKind::HostRace,
                  .message = fmt::format("the host {} memory {}", isFreed ? "frees" : "changes or frees",
                                         describePendingAccess(transfer))};
  setPrimaryLocation(finding, transfer.command->call->stack);
  finding.notes.push_back({.text = describeTransfer(transfer)});
  if (const CallRef currentCall = CurrentCall::getCall())
    addHostNote(finding, currentCall->stack,
                fmt::format("the change was detected during {}", currentCall->function));
  reportWithWaitHelp(std::move(finding), transfer);
}

void reportConflictingCommand(const TransferRange& transfer, const CommandState& conflictingCommand,
                              bool writes) {
  Finding finding{.kind = FindingKind::HostRace,
                  .message =
                      fmt::format("{} {} host memory {}, and nothing orders the two", conflictingCommand.name,
                                  writes ? "writes" : "reads", describePendingAccess(transfer))};
  setPrimaryLocation(finding, conflictingCommand.call->stack);
  addHostNote(finding, transfer.command->call->stack, describeTransfer(transfer));
  finding.notes.push_back({Note::Kind::Help, "put the first command's event in the second's wait list"});
  reportHostFinding(finding, "rival " + conflictingCommand.name + transfer.command->name);
}

} // namespace clsim::icd
