#include "runtime/checks/access_violations.hpp"

#include "runtime/checks/diagnostic_formatter.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <fmt/core.h>

namespace clsim {
namespace {

std::string_view getAccessParticiple(const MemoryAccessViolation& violation) {
  return violation.writes ? "written" : "read";
}

Finding explainWildPointer(const DiagnosticFormatter& formatter, const MemoryAccessViolation& violation) {
  // An address within 1 GiB of 0 is treated as an index into a null pointer.
  const bool isNull = std::abs(violation.offset) < std::int64_t{1} << 30U;
  const MemorySite& site = violation.getMemorySite();
  Finding finding = makeFindingAt(
      violation.kind, site, 0,
      fmt::format("{} is {} through {}", quoteExpression(site, "memory"), getAccessParticiple(violation),
                  isNull ? "a null pointer" : "a pointer that belongs to no buffer or array"));
  if (site.object != 0 && isNull) {
    finding.variable = formatter.getObject(site.object).name;
    addHelp(finding, "pass a buffer for '{}', or test it against 0 first", finding.variable);
  } else {
    addHelp(finding,
            isNull ? "test the pointer against 0 first"
                   : "derive the pointer from a buffer or an array, not from a number or from the host");
  }
  return finding;
}

/// Returns whether the size of `object` is inferred, in which case only a very large index is out of bounds.
bool isAutoSizedObject(const DiagnosticFormatter& formatter, const MemoryObject& object) {
  return object.parameterIndex && isAutoSized(formatter.launch.arguments[*object.parameterIndex]);
}

void suggestBounds(const DiagnosticFormatter& formatter, const MemoryAccessViolation& violation,
                   const OccurrenceCount& total, Finding& finding) {
  const MemoryObject& object = formatter.getObject(violation.object);
  const std::uint64_t stride = formatter.getElementBytes(violation.object);
  const NDRange& range = formatter.launch.range;
  const std::uint64_t length = violation.objectBytes / stride;
  const std::uint64_t id = range.getGlobalId(violation.occurrences.example)[0];
  const bool followsGlobalId = range.dimensions == 1 && finding.index == static_cast<std::int64_t>(id) &&
                               total.count == total.items.size();
  if (violation.minOffset < 0 && violation.maxOffset >= 0 && length > 0 &&
      !isAutoSizedObject(formatter, object))
    addHelp(finding, "keep the index from 0 to {}, with a test or with 'clamp'", length - 1);
  else if (violation.minOffset < 0)
    addHelp(finding, "keep the index from going below 0, with a test or with 'max'");
  else if (followsGlobalId && object.space == AddressSpace::Local && length >= range.local[0])
    addHelp(finding,
            "each work-group has a '{}' of its own: index it by 'get_local_id(0)', not by the global id",
            object.name);
  else if (followsGlobalId && range.offset[0] != 0)
    addHelp(finding, "global ids start at the offset, {}: subtract 'get_global_offset(0)'", range.offset[0]);
  else if (followsGlobalId && object.space == AddressSpace::Global)
    addHelp(finding,
            "the launch has {} work-items for {}: skip the spare ones, as in 'if (get_global_id(0) < {})'",
            range.global[0], formatCount(length, "element"), length);
  else if (violation.maxOffset < std::int64_t{1} << 31U && isAutoSizedObject(formatter, object))
    addHelp(finding, "check the index or, if it is right, give '{}' a length with --arg", object.name);
  else if (violation.maxOffset < std::int64_t{1} << 31U && object.space == AddressSpace::Global &&
           total.items.size() < getVolume(range.global))
    addHelp(finding,
            "only some work-items go past the end, as in a partial work-group: guard the access, so "
            "that the index stays below {}",
            length);
  else if (violation.maxOffset < std::int64_t{1} << 31U)
    addHelp(finding, "keep the index below {}, or enlarge '{}' to {}", length, object.name,
            formatCount((violation.maxOffset + violation.size + stride - 1) / stride, "element"));
  else
    addHelp(finding,
            "an index this large is usually a negative number in an unsigned type: test before subtracting");
}

/// Returns whether every occurrence is entirely past the end of a variable that is not an array.
bool isPastSingleVariable(const DiagnosticFormatter& formatter, const MemoryAccessViolation& violation) {
  const MemoryObject& object = formatter.getObject(violation.object);
  return !object.parameterIndex && object.type && object.type->kind != DataType::Kind::Array &&
         std::cmp_greater_equal(violation.minOffset, violation.objectBytes);
}

std::string describeSingleVariableBounds(const MemoryObject& object) {
  const DataType* last = object.type.get();
  std::string name = object.name;
  for (; last->kind == DataType::Kind::Struct && !last->fields.empty(); last = last->fields.back().type.get())
    name += '.' + last->fields.back().name;
  if (last->kind == DataType::Kind::Array || last->kind == DataType::Kind::Vector)
    return fmt::format("'{}' has {}: keep an index into it below that", name,
                       formatCount(last->count, "element"));
  return fmt::format("a pointer to '{}' reaches nothing else: use an array for several values", object.name);
}

Finding explainOutOfBounds(const DiagnosticFormatter& formatter, const MemoryAccessViolation& violation,
                           const OccurrenceCount& total) {
  const MemoryObject& object = formatter.getObject(violation.object);
  const std::uint64_t stride = formatter.getElementBytes(violation.object);
  const std::string element = formatter.formatElement(violation.object, violation.offset, violation.size);
  const bool startsInside =
      violation.offset >= 0 && static_cast<std::uint64_t>(violation.offset) < violation.objectBytes;
  const std::string objectSizeText = violation.objectBytes % stride == 0
                                         ? formatCount(violation.objectBytes / stride, "element")
                                         : formatCount(violation.objectBytes, "byte");
  const bool isPastSingle = isPastSingleVariable(formatter, violation);
  const std::string message =
      isPastSingle ? fmt::format("{} is {} past the end of '{}', which is a single '{}'",
                                 quoteExpression(*violation.site, "memory"), getAccessParticiple(violation),
                                 object.name, object.type->name)
      : startsInside
          ? fmt::format("{} from '{}' on are {}, but '{}' has only {}", formatCount(violation.size, "byte"),
                        element, getAccessParticiple(violation), object.name, objectSizeText)
      : violation.offset >= 0 && isAutoSizedObject(formatter, object)
          ? fmt::format("'{}' is {}, beyond any length that clsim would choose for '{}'", element,
                        getAccessParticiple(violation), object.name)
      : violation.offset < 0 ? fmt::format("'{}' is {}, before the start of '{}'", element,
                                           getAccessParticiple(violation), object.name)
                             : fmt::format("'{}' is {}, but '{}' has only {}", element,
                                           getAccessParticiple(violation), object.name, objectSizeText);
  Finding finding =
      makeFindingAt(violation.kind, *violation.site, 0, message,
                    fmt::format("by {}", formatter.formatItemInGroup(violation.occurrences.example)));
  formatter.setElement(finding, violation.object, violation.offset, violation.size);
  if (violation.minOffset != violation.maxOffset && !isPastSingle)
    addNote(finding, "the accesses reach from '{}' to '{}'",
            formatter.formatElement(violation.object, violation.minOffset, violation.size),
            formatter.formatElement(violation.object, violation.maxOffset, violation.size));
  if (!object.parameterIndex && object.declaration.line != 0)
    addNoteAt(finding, fmt::format("'{}' is declared here", object.name), object.declaration);
  if (violation.getMemorySite().laneCount == 3 && violation.getMemorySite().alignment > violation.size)
    addNote(finding,
            "a 3-vector has the size of four elements; 'vload3' and 'vstore3' work on packed triples");
  addNote(finding, violation.writes
                       ? "clsim drops such a write; on a device it corrupts the memory at that address"
                       : "clsim reads 0 there; a device reads the memory at that address");
  if (isPastSingle)
    addHelp(finding, describeSingleVariableBounds(object));
  else
    suggestBounds(formatter, violation, total, finding);
  if (object.parameterIndex && violation.minOffset >= 0)
    getMutableDetails<BoundsDetails>(finding).overrun = {*object.parameterIndex, violation.objectBytes,
                                                         violation.maxOffset + violation.size};
  return finding;
}

Finding explainMisaligned(const DiagnosticFormatter& formatter, const MemoryAccessViolation& violation) {
  const MemorySite& site = violation.getMemorySite();
  const std::string& name = formatter.getObject(violation.object).name;
  const bool isSubobject = site.alignment > std::bit_ceil(violation.size);
  Finding finding = makeFindingAt(
      violation.kind, site, 0,
      fmt::format("{} is {} at byte {} of '{}', but {} needs a multiple of {}",
                  quoteExpression(site, "a value"), getAccessParticiple(violation), violation.offset, name,
                  isSubobject ? "its offset in the vector or struct" : "its type", site.alignment));
  formatter.setElement(finding, violation.object, violation.offset, 1);
  addNote(finding, "a device may fault, or round the address down");
  addHelp(finding, site.laneCount > 1 && site.alignment > getScalarInfo(site.type).bytes
                       ? fmt::format("use '{}{}', which needs only the alignment of one element",
                                     violation.writes ? "vstore" : "vload", site.laneCount)
                       : "keep the address a multiple of the type's size, or copy the bytes one by one");
  return finding;
}

Finding explainAccessMode(const DiagnosticFormatter& formatter, const MemoryAccessViolation& violation) {
  const MemoryObject& object = formatter.getObject(violation.object);
  const bool isConstant = object.space == AddressSpace::Constant;
  Finding finding =
      makeFindingAt(violation.kind, *violation.site, 0,
                    fmt::format("'{}' is {}, but '{}' is {}",
                                formatter.formatElement(violation.object, violation.offset, violation.size),
                                getAccessParticiple(violation), object.name,
                                isConstant         ? "constant"
                                : violation.writes ? "read-only"
                                                   : "write-only"));
  formatter.setElement(finding, violation.object, violation.offset, violation.size);
  if (violation.writes)
    addNote(finding, isConstant ? "clsim drops such a write"
                                : "clsim performs the write, as most devices do; but a device may drop it, "
                                  "or keep reading the old value");
  addHelp(finding,
          isConstant ? "write to '__global' memory instead" : "create the buffer with CL_MEM_READ_WRITE");
  return finding;
}

} // namespace

DedupKey MemoryAccessViolation::getDedupKey(const DiagnosticFormatter& formatter) const {
  const SourceRange line{site->getLocation().file, site->getLocation().line};
  const int subkind = static_cast<int>(kind) * 2 + (kind == FindingKind::AccessMode && writes ? 1 : 0);
  return {{site}, {{line, formatter.getVariableKey(object), subkind}}};
}

Finding MemoryAccessViolation::buildFinding(const DiagnosticFormatter& formatter,
                                            ViolationGroup<MemoryAccessViolation> violations) {
  // Prefer a write as the example, because it is more harmful than a read.
  MemoryAccessViolation violation =
      **std::ranges::min_element(violations, {}, [](const MemoryAccessViolation* candidate) {
        return std::pair(!candidate->writes, candidate->occurrences.example);
      });
  for (const MemoryAccessViolation* other : violations)
    violation.mergeOccurrence(*other);
  const OccurrenceCount total = sumOccurrences(violations);
  Finding finding = violation.object == 0 ? explainWildPointer(formatter, violation)
                    : violation.kind == FindingKind::OutOfBounds
                        ? explainOutOfBounds(formatter, violation, total)
                    : violation.kind == FindingKind::Misaligned ? explainMisaligned(formatter, violation)
                                                                : explainAccessMode(formatter, violation);
  finding.count = total.count;
  finding.notes.insert(finding.notes.begin(),
                       {Note::Kind::Note, formatter.describeAffectedItems(total.items)});
  finding.participants = {formatter.makeParticipant(violation.occurrences.example,
                                                    violation.writes ? "write" : "read", *violation.site)};
  for (const MemoryAccessViolation* other : violations)
    addLocation(finding, other->site->getLocation());
  return finding;
}

} // namespace clsim
