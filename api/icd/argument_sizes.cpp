#include "api/icd/argument_sizes.hpp"

#include "api/icd/host_layouts.hpp"
#include "api/icd/reporter.hpp"
#include "core/format.hpp"
#include "simulator/verdict/deduplication.hpp"

#include <fmt/core.h>

namespace clsim::icd {
namespace {

/// Merges all overruns of `parameter` into the first, and returns it without its help notes and fix-it, which
/// no longer apply.
Finding& mergeOverruns(std::vector<Finding>& findings, unsigned parameter) {
  const auto overrunsParameter = [&](const Finding& finding) {
    const auto& overrun = getDetails<BoundsDetails>(finding).overrun;
    return overrun && overrun->parameter == parameter;
  };
  const auto first = std::ranges::find_if(findings, overrunsParameter);
  for (auto duplicate = first + 1; duplicate != findings.end(); ++duplicate)
    if (overrunsParameter(*duplicate))
      mergeInto(*first, *duplicate);
  std::erase_if(first->notes, [](const Note& note) { return note.kind == Note::Kind::Help; });
  first->fixIt = {};
  const auto index = first - findings.begin();
  findings.erase(std::remove_if(first + 1, findings.end(), overrunsParameter), findings.end());
  return findings[index];
}

void addSetArgNote(Finding& finding, const CallRef& call, const std::string& text) {
  addHostNote(finding, call ? call->stack : HostStack(), "clSetKernelArg gives " + text);
}

void attributeToLocalSize(Finding& finding, const Parameter& parameter, const Overrun& overrun,
                          const CallRef& call) {
  const DataType& type = *parameter.type;
  const std::uint64_t elementCount = (overrun.requiredBytes + type.size - 1) / type.size;
  finding.message = fmt::format("'{}' is {}, but the host gave '{}' only {}", finding.element,
                                finding.participants.at(0).action == "write" ? "written" : "read",
                                parameter.name, formatCount(overrun.providedBytes, "byte"));
  addSetArgNote(finding, call,
                fmt::format("its size in bytes, which holds {} of type '{}'",
                            formatCount(overrun.providedBytes / type.size, "element"), type.name));
  const bool isElementCount = type.size > 1 && elementCount == overrun.providedBytes;
  finding.notes.push_back(
      {Note::Kind::Help, fmt::format("{}pass {} * sizeof({}), which is {}{}",
                                     isElementCount ? "that size looks like a number of elements: " : "",
                                     elementCount, type.name, formatCount(elementCount * type.size, "byte"),
                                     isElementCount ? "" : ", or check the index")});
}

/// Returns the host's element size if the buffer size shows that it differs from the kernel's.
std::optional<std::uint64_t> inferHostElementSize(const DataType& type, const Overrun& overrun) {
  const std::uint64_t elementCount = (overrun.requiredBytes + type.size - 1) / type.size;
  if (!isLayoutErrorProne(type) || overrun.providedBytes % elementCount != 0)
    return std::nullopt;
  const std::uint64_t hostElementSize = overrun.providedBytes / elementCount;
  // A buffer size that is not a multiple of the kernel's element size is conclusive. Any other must match a
  // known host layout.
  const bool isConclusive =
      overrun.providedBytes % type.size != 0 || !inferHostLayout(type, hostElementSize).empty();
  return isConclusive ? std::optional(hostElementSize) : std::nullopt;
}

void attributeToLayout(Finding& finding, const Parameter& parameter, const Overrun& overrun,
                       std::uint64_t hostElementSize, const CallRef& call) {
  const DataType& type = *parameter.type;
  finding.kind = FindingKind::ArgumentLayout;
  finding.notes.push_back({.text = finding.message});
  finding.message =
      fmt::format("the kernel's '{}' takes {}, but the host gave '{}' {} for each", type.name,
                  formatCount(type.size, "byte"), parameter.name, formatCount(hostElementSize, "byte"));
  addSetArgNote(finding, call,
                fmt::format("it a buffer of {}, and the kernel uses {}",
                            formatCount(overrun.providedBytes, "byte"),
                            formatCount(overrun.providedBytes / hostElementSize, "element")));
  finding.notes.push_back({.text = describeKernelLayout(type)});
  if (const std::string hostLayout = inferHostLayout(type, hostElementSize); !hostLayout.empty())
    finding.notes.push_back({.text = hostLayout});
  finding.notes.push_back(
      {Note::Kind::Help,
       type.fields.empty()
           ? fmt::format("use cl_{} on the host, or read packed triples with 'vload3'", type.name)
           : "declare the host's struct with the same members, in OpenCL's own types, such as "
             "cl_float3, and without packing"});
  if (overrun.providedBytes % type.size == 0)
    finding.notes.push_back({Note::Kind::Help, fmt::format("if the layouts do match, keep the index below {}",
                                                           overrun.providedBytes / type.size)});
}

} // namespace

void attributeOverrunsToArguments(std::vector<Finding>& findings, const Launch& launch,
                                  std::span<const CallRef> setArgCalls) {
  std::map<unsigned, Overrun> largestOverruns;
  for (const Finding& finding : findings)
    if (const auto& overrun = getDetails<BoundsDetails>(finding).overrun;
        overrun && overrun->requiredBytes > largestOverruns[overrun->parameter].requiredBytes)
      largestOverruns[overrun->parameter] = *overrun;
  for (const auto& [index, overrun] : largestOverruns) {
    const Parameter& parameter = launch.getSignature().parameters[index];
    if (parameter.kind != Parameter::Kind::Pointer)
      continue;
    if (parameter.space == AddressSpace::Local) {
      // A larger size cannot fix an index that exceeds all local memory, or that is derived from the global
      // id.
      const bool followsGlobalId = overrun.requiredBytes == launch.range.global[0] * parameter.type->size &&
                                   launch.range.getGroupCount() > 1;
      if (!followsGlobalId && overrun.requiredBytes <= DeviceLimits().localBytes)
        attributeToLocalSize(mergeOverruns(findings, index), parameter, overrun, setArgCalls[index]);
    } else if (const std::optional<std::uint64_t> hostElementSize =
                   inferHostElementSize(*parameter.type, overrun);
               hostElementSize && getHostOptions().isChecked(FindingKind::ArgumentLayout)) {
      attributeToLayout(mergeOverruns(findings, index), parameter, overrun, *hostElementSize,
                        setArgCalls[index]);
    }
  }
}

} // namespace clsim::icd
