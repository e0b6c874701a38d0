#include "runtime/checks/uninitialized.hpp"

#include "runtime/checks/diagnostic_formatter.hpp"

#include <algorithm>

#include <boost/container/flat_map.hpp>
#include <boost/container/small_vector.hpp>
#include <fmt/core.h>

namespace clsim {
namespace {

/// A use of an undefined value at `site`.
struct UndefinedUse : Violation {
  static constexpr std::size_t kMaxExampleCount = 16;

  ValueUse use;
  ObjectId destination; ///< The object that a store writes.
  /// For each of the kMaxExampleCount work-items with the lowest ids, the origin of the first undefined value
  /// that it used. All origins have the same site and object.
  boost::container::small_flat_map<ItemId, Word, 1> origins;

  void mergeOccurrence(const UndefinedUse& other) {
    origins.insert(other.origins.begin(), other.origins.end());
    while (origins.size() > kMaxExampleCount)
      origins.erase(std::prev(origins.end()));
  }
  void requestWriteLog(const DiagnosticFormatter& formatter, WriteLogRequest& writeLogRequest) const;
  [[nodiscard]] DedupKey getDedupKey(const DiagnosticFormatter& formatter) const;
  static Finding buildFinding(const DiagnosticFormatter& formatter, ViolationGroup<UndefinedUse> uses);
};

/// Returns the site that first read the undefined value.
const Site& getFirstLoad(const DiagnosticFormatter& formatter, const UndefinedUse& use) {
  return formatter.launch.kernel.sites[origin::getSite(use.origins.begin()->second)];
}

/// Returns the object that the value was read from, or 0 for a variable that was promoted to a register.
ObjectId getSourceObject(const DiagnosticFormatter& formatter, const UndefinedUse& use) {
  const ObjectId object = origin::getObject(use.origins.begin()->second);
  const MemorySite* load = asMemorySite(getFirstLoad(formatter, use));
  return object != 0 || load == nullptr ? object : load->object;
}

/// One work-item's use of the uninitialized value at `offset`, and the writes to that offset.
struct UninitializedRead {
  ItemId item;
  std::int64_t offset;
  const LoggedWrite* sameGroupWrite = nullptr;
  const LoggedWrite* otherGroupWrite = nullptr;
};

class UninitializedDiagnosticBuilder {
public:
  UninitializedDiagnosticBuilder(const DiagnosticFormatter& formatter, ViolationGroup<UndefinedUse> uses)
      : formatter_(formatter), uses_(uses),
        use_(**std::ranges::min_element(uses, {},
                                        [&](const UndefinedUse* use) {
                                          return std::pair(getFirstLoad(formatter, *use).position,
                                                           use->site->position);
                                        })),
        load_(getFirstLoad(formatter, use_)), source_(getSourceObject(formatter, use_)),
        object_(formatter.getObject(source_)),
        laneBytes_(asMemorySite(load_) != nullptr ? getScalarInfo(asMemorySite(load_)->type).bytes : 1) {
    for (const auto& [item, valueOrigin] : use_.origins)
      examples_.push_back({item, static_cast<std::int64_t>(origin::getOffset(valueOrigin))});
  }

  Finding build() {
    if (load_.is<op::Collective>())
      explainInactiveLane();
    else if (source_ == 0 || object_.space == AddressSpace::Private)
      explainPrivate();
    else if (object_.space == AddressSpace::Local)
      explainLocal();
    else
      explainGlobal();
    return std::move(finding_);
  }

private:
  [[nodiscard]] std::string formatElement(const UninitializedRead& example) const {
    return formatter_.formatElement(source_, example.offset, laneBytes_);
  }

  [[nodiscard]] std::string formatSubject(const UninitializedRead& example) const {
    const bool isCall = !load_.is<op::Load>() || load_.text.ends_with(')');
    return isCall || load_.text.empty() ? fmt::format("'{}'", formatElement(example))
                                        : quoteExpression(load_, "");
  }

  [[nodiscard]] std::string describeUse() const {
    switch (use_.use) {
    case ValueUse::Branch:
      return "decides which way the work-item goes";
    case ValueUse::Address:
      return "decides which element is accessed";
    case ValueUse::Printed:
      return "is printed";
    case ValueUse::StoredToGlobal:
      break;
    }
    return fmt::format("ends up in '{}'", formatter_.getObject(use_.destination).name);
  }

  void startFinding(std::string message, const UninitializedRead& example) {
    const OccurrenceCount total = sumOccurrences(uses_);
    const SourceRange& useLocation = use_.site->getLocation();
    const bool isUsedHere = isOnSameLine(load_.getLocation(), useLocation);
    finding_ = makeFindingAt(FindingKind::Uninitialized, load_, total.count, std::move(message),
                             isUsedHere ? "an unpredictable value " + describeUse() : "");
    if (source_ != 0)
      formatter_.setElement(finding_, source_, example.offset, laneBytes_);
    finding_.participants = {formatter_.makeParticipant(example.item, "use", *use_.site)};
    addLocation(finding_, useLocation);
    std::set<std::uint32_t> otherLines;
    for (const UndefinedUse* use : uses_) {
      addLocation(finding_, getFirstLoad(formatter_, *use).getLocation());
      addLocation(finding_, use->site->getLocation());
      if (const std::optional<unsigned> parameter = formatter_.getObject(use->destination).parameterIndex;
          parameter && use->use == ValueUse::StoredToGlobal)
        finding_.taintedParameters.push_back(*parameter);
      if (!isOnSameLine(use->site->getLocation(), useLocation))
        otherLines.insert(use->site->getLocation().line);
    }
    const SourceRange& readLocation = load_.getLocation();
    if (!isUsedHere)
      addNoteAt(finding_, "the unpredictable value " + describeUse(), useLocation);
    else if (useLocation.column + useLocation.length <= readLocation.column ||
             readLocation.column + readLocation.length <= useLocation.column)
      finding_.labels.push_back({useLocation, ""});
    addNote(finding_, formatter_.describeAffectedItems(total.items));
    if (!otherLines.empty())
      addNote(finding_, "such values are also used on {}", formatLineList(otherLines));
  }

  void explainInactiveLane() {
    startFinding(fmt::format("'{}' takes its value from a work-item that does not participate", load_.name),
                 examples_.front());
    addNote(finding_, "for example, {} reads from id {}, which does not exist or does not make this call",
            formatter_.formatItem(examples_.front().item), examples_.front().offset);
    addHelp(finding_, "use the result only in work-items whose source exists and makes the same call");
  }

  void explainPrivate() {
    const bool inRegisters = load_.is<op::FirstLoad>();
    const std::string& name = inRegisters ? load_.as<op::FirstLoad>().variable : object_.name;
    const SourceRange& declaration =
        inRegisters ? load_.as<op::FirstLoad>().declaration : object_.declaration;
    if (declaration.line == 0) {
      startFinding("a value is used that nothing has set", examples_.front());
      addHelp(finding_, "make sure that every path through a function returns a value, and that it sets all "
                        "that it returns");
      return;
    }
    const std::string element = inRegisters ? load_.text : formatElement(examples_.front());
    startFinding(fmt::format("'{}' is read before anything is assigned to it", element), examples_.front());
    finding_.variable = name;
    finding_.element = element;
    addNoteAt(finding_,
              fmt::format("'{}' is declared here, and private variables do not start at zero", name),
              declaration);
    addHelp(finding_, "give '{}' a value on every path that leads here, or an initializer", element);
  }

  void explainGlobal() {
    const UninitializedRead& example = examples_.front();
    startFinding(
        fmt::format("{} is read, but neither the host nor the kernel has written it", formatSubject(example)),
        example);
    getMutableDetails<UninitializedDetails>(finding_).sourceParameter = object_.parameterIndex;
    addNote(finding_, "for example, '{}' is unwritten: a new buffer does not start at zero",
            formatElement(example));
    addHelp(finding_, "fill '{}' before the launch, or have the kernel write each element before it reads it",
            object_.name);
  }

  /// Sets the `sameGroupWrite` and `otherGroupWrite` of each example from the write log.
  void findWriters() {
    for (const LoggedWrite& write : formatter_.violationLog.writes)
      for (UninitializedRead& example : examples_)
        if (write.object == source_ &&
            static_cast<std::uint64_t>(example.offset) - write.offset < write.size) {
          const LoggedWrite*& lowestItemWrite =
              write.item.group == example.item.group ? example.sameGroupWrite : example.otherGroupWrite;
          if (lowestItemWrite == nullptr || write.item < lowestItemWrite->item)
            lowestItemWrite = &write;
        }
  }

  [[nodiscard]] std::string describeGroupWrites(GroupId group) const {
    std::set<std::uint64_t> offsets;
    for (const LoggedWrite& write : formatter_.violationLog.writes)
      if (write.object == source_ && write.item.group == group)
        for (std::uint64_t byteOffset = 0; byteOffset < write.size; byteOffset += laneBytes_)
          offsets.insert(write.offset + byteOffset);
    if (offsets.empty())
      return fmt::format("{} writes none of '{}'", formatter_.formatGroup(group), object_.name);
    const auto quoteElement = [&](std::uint64_t offset) {
      return fmt::format("'{}'",
                         formatter_.formatElement(source_, static_cast<std::int64_t>(offset), laneBytes_));
    };
    const std::uint64_t first = *offsets.begin();
    const std::uint64_t last = *offsets.rbegin();
    if (offsets.size() <= 2)
      return fmt::format("{} writes only {}{}", formatter_.formatGroup(group), quoteElement(first),
                         first == last ? "" : " and " + quoteElement(last));
    return fmt::format("{} writes only {}{} to {}", formatter_.formatGroup(group),
                       (last - first) / laneBytes_ + 1 == offsets.size()
                           ? ""
                           : formatCount(offsets.size(), "element") + ", from ",
                       quoteElement(first), quoteElement(last));
  }

  /// Returns the name of the work-item that read `example`, or "a work-item" if undefined values are copied
  /// through local memory: the one that uses the value may then not be the one that read it.
  [[nodiscard]] std::string formatReader(const UninitializedRead& example) const {
    return formatter_.violationLog.storesUndefinedToLocal ? "a work-item"
                                                          : formatter_.formatItem(example.item);
  }

  void explainOtherGroupsCopy(const UninitializedRead& example, const UninitializedRead* neverWritten) {
    const LoggedWrite& write = *example.otherGroupWrite;
    const std::string element = formatElement(example);
    addNoteAt(finding_,
              fmt::format("'__local' gives each of the {} work-groups its own separate copy of '{}'",
                          formatter_.launch.range.getGroupCount(), object_.name),
              object_.declaration);
    addNoteAt(finding_,
              fmt::format("for example, {} reads '{}' in {}'s copy, but {} wrote '{}' in {}'s copy",
                          formatReader(example), element, formatter_.formatGroup(example.item.group),
                          formatter_.formatItem(write.item), element,
                          formatter_.formatGroup(write.item.group)),
              write.site->getLocation(), describeGroupWrites(example.item.group));
    finding_.participants.push_back(formatter_.makeParticipant(write.item, "write", *write.site));
    if (neverWritten != nullptr)
      addNote(finding_, "{} reads '{}', which no work-group writes", formatReader(*neverWritten),
              formatElement(*neverWritten));
    const Site* barrier = formatter_.findNearestBarrier(load_);
    if (barrier != nullptr)
      addNote(finding_, "the barrier on line {} cannot help: it waits only for work-items of the same group",
              barrier->getLocation().line);
    addNote(finding_, "a real GPU may appear to work, if an earlier group left the right numbers behind");
    addHelp(finding_,
            "have each work-group write every element it reads, edge elements included, before {} barrier",
            barrier != nullptr ? "the" : "a");
    addHelp(finding_,
            "or share values between groups through a '__global' buffer, read in a second kernel launch");
  }

  void explainLateWrite(const UninitializedRead& example) {
    const LoggedWrite& write = *example.sameGroupWrite;
    if (isOnSameLine(write.site->getLocation(), load_.getLocation()) && write.site->text == load_.text) {
      addNote(finding_, "'{}' is updated here before it has a value: '__local' memory does not start at zero",
              formatElement(example));
      addHelp(finding_,
              "set it first, and put 'barrier(CLK_LOCAL_MEM_FENCE)' before any other work-item uses it");
      return;
    }
    addNoteAt(finding_,
              fmt::format("for example, {} gives '{}' a value only after it is read",
                          formatter_.formatItem(write.item), formatElement(example)),
              write.site->getLocation());
    finding_.participants.push_back(formatter_.makeParticipant(write.item, "write", *write.site));
    addHelp(finding_,
            "write it first, and put 'barrier(CLK_LOCAL_MEM_FENCE)' between the write and the read");
  }

  void explainLocal() {
    findWriters();
    const auto findExample = [&](auto predicate) {
      const auto match = std::ranges::find_if(examples_, predicate);
      return match != examples_.end() ? &*match : nullptr;
    };
    const UninitializedRead* otherGroupExample = findExample([](const UninitializedRead& candidate) {
      return candidate.sameGroupWrite == nullptr && candidate.otherGroupWrite != nullptr;
    });
    const UninitializedRead* neverWrittenExample = findExample([](const UninitializedRead& candidate) {
      return candidate.sameGroupWrite == nullptr && candidate.otherGroupWrite == nullptr;
    });
    const UninitializedRead& example = otherGroupExample != nullptr     ? *otherGroupExample
                                       : neverWrittenExample != nullptr ? *neverWrittenExample
                                                                        : examples_.front();
    startFinding(fmt::format("{} is read, but nothing in this work-group has written it{}",
                             formatSubject(example), example.sameGroupWrite != nullptr ? " yet" : ""),
                 example);
    getMutableDetails<UninitializedDetails>(finding_).readsLocalMemory = true;
    getMutableDetails<UninitializedDetails>(finding_).isWrittenLater = example.sameGroupWrite != nullptr;
    if (otherGroupExample != nullptr)
      return explainOtherGroupsCopy(example, neverWrittenExample);
    if (neverWrittenExample == nullptr)
      return explainLateWrite(example);
    addNoteAt(
        finding_,
        fmt::format("{} reads '{}', which no work-group writes, and '__local' memory does not start at zero",
                    formatReader(example), formatElement(example)),
        object_.declaration, describeGroupWrites(example.item.group));
    addHelp(finding_,
            "have each work-group write every element it reads, edge elements included, before a barrier");
  }

  const DiagnosticFormatter& formatter_;
  ViolationGroup<UndefinedUse> uses_;
  const UndefinedUse& use_;
  const Site& load_;
  ObjectId source_;
  const MemoryObject& object_;
  std::uint64_t laneBytes_;
  std::vector<UninitializedRead> examples_;
  Finding finding_;
};

void UndefinedUse::requestWriteLog(const DiagnosticFormatter& formatter,
                                   WriteLogRequest& writeLogRequest) const {
  if (const ObjectId source = getSourceObject(formatter, *this);
      formatter.getObject(source).space == AddressSpace::Local)
    for (const auto& [item, valueOrigin] : origins) {
      writeLogRequest.groups.emplace(source, item.group);
      writeLogRequest.offsets.emplace(source, origin::getOffset(valueOrigin));
    }
}

DedupKey UndefinedUse::getDedupKey(const DiagnosticFormatter& formatter) const {
  const Site& load = getFirstLoad(formatter, *this);
  const ObjectId source = getSourceObject(formatter, *this);
  DedupKey key{{site, &load}};
  if (load.is<op::FirstLoad>())
    key.links = {{load.as<op::FirstLoad>().declaration, load.as<op::FirstLoad>().variable}};
  else if (source != 0 && formatter.getObject(source).space == AddressSpace::Private)
    key.links = {{formatter.getObject(source).declaration, formatter.getObject(source).name}};
  else
    key.links = {{load.getLocation(), formatter.getVariableKey(source)},
                 {site->getLocation(), formatter.getVariableKey(source)}};
  return key;
}

Finding UndefinedUse::buildFinding(const DiagnosticFormatter& formatter, ViolationGroup<UndefinedUse> uses) {
  return UninitializedDiagnosticBuilder(formatter, uses).build();
}

} // namespace

void reportUndefinedUse(ViolationReporter& reporter, ItemId item, const Site& site, Word origin, ValueUse use,
                        ObjectId destination) {
  const Word valueOrigin = origin::hasSite(origin) ? origin : origin::makeOrigin(site.id, 0, 0, true);
  reporter.report(
      item, UndefinedUse{{FindingKind::Uninitialized, &site}, use, destination, {{item, valueOrigin}}},
      {static_cast<std::uint64_t>(use), origin::getSite(valueOrigin), origin::getObject(valueOrigin)});
}

} // namespace clsim
