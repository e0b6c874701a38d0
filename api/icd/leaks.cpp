#include "api/icd/leaks.hpp"

#include "api/icd/api_lock.hpp"
#include "api/icd/memory_object.hpp"
#include "api/icd/reporter.hpp"
#include "core/format.hpp"

namespace clsim::icd {
namespace {

/// Programs commonly keep a few objects until exit, which is harmless.
constexpr std::uint64_t kMinLeakCount = 32;

/// The unreleased objects that have the same LeakKey.
struct LeakGroup {
  CallRef creationCall;
  std::string_view typeName;
  std::string_view releaseFunction;
  std::uint64_t count = 0;
  std::uint64_t byteCount = 0;
};

/// The creating call stack, the type name, and the result of Object::getLeakKey().
using LeakKey = std::tuple<HostStack, std::string_view, std::size_t>;

std::map<LeakKey, LeakGroup> findLeakGroups() {
  std::map<LeakKey, LeakGroup> groups;
  const auto addLeak = [&](const LeakGroup& leak, std::size_t leakKey) {
    if (const auto [entry, isNew] =
            groups.try_emplace({leak.creationCall->stack, leak.typeName, leakKey}, leak);
        !isNew) {
      entry->second.count += leak.count;
      entry->second.byteCount += leak.byteCount;
    }
  };
  Object::forEachObject([&](Object& object) {
    if (object.getHostReferenceCount() == 0 || !object.creationCall)
      return;
    const auto* memory = dynamic_cast<const MemoryObject*>(&object);
    addLeak({object.creationCall, object.getKind().name, object.getKind().releaseFunction, 1,
             memory != nullptr && !memory->parent ? memory->size : 0},
            object.getLeakKey());
    if (const auto* context = dynamic_cast<const Context*>(&object))
      for (const auto& [address, svm] : context->sharedVirtualMemory)
        addLeak({svm->creationCall, "SVM allocation", "clSVMFree", 1, svm->allocation->size()}, 0);
  });
  std::erase_if(groups, [](const auto& entry) { return entry.second.count < kMinLeakCount; });
  return groups;
}

std::map<LeakKey, Finding>& getPreparedLeakFindings() {
  return getSingleton<std::map<LeakKey, Finding>>();
}

} // namespace

void prepareLeakReport() {
  if (getHostOptions().isChecked(FindingKind::Leak))
    for (const auto& [key, group] : findLeakGroups())
      setPrimaryLocation(getPreparedLeakFindings()[key], group.creationCall->stack);
}

void reportLeaks() {
  if (getPreparedLeakFindings().empty())
    return;
  std::vector<Finding> findings;
  for (const auto& [key, group] : findLeakGroups()) {
    Finding& finding = findings.emplace_back(getPreparedLeakFindings()[key]);
    finding.kind = FindingKind::Leak;
    finding.severity = Severity::Warning;
    finding.count = group.count;
    finding.message = fmt::format("{} from {} are never released", formatCount(group.count, group.typeName),
                                  group.creationCall->function);
    if (group.byteCount != 0)
      finding.notes.push_back(
          {.text = fmt::format("they occupy {} of device memory", formatCount(group.byteCount, "byte"))});
    finding.notes.push_back(
        {Note::Kind::Help,
         fmt::format("call {} on each when it is no longer needed{}", group.releaseFunction,
                     group.creationCall->function.starts_with("clEnqueue") ? ", or pass a null 'event'"
                                                                           : "")});
    finding.variable = group.typeName;
  }
  // Addresses differ from run to run, so they must not decide the order.
  std::ranges::sort(findings, {},
                    [](const Finding& finding) { return std::tie(finding.locations, finding.message); });
  for (const Finding& finding : findings)
    reportHostFinding(finding, "leak " + finding.variable);
}

void excludeInheritedObjects() {
  Object::forEachObject([](Object& object) { object.creationCall.reset(); });
}

} // namespace clsim::icd
