#include "features/html/run_view.hpp"

#include "core/format.hpp"
#include "features/html/run_view_tracer.hpp"
#include "simulator/report/json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace clsim {
namespace {

constexpr std::size_t kMaxDisplayedPrintfBytes = 20'000;
constexpr std::size_t kMaxNameBytes = 120;
/// The budget for the lanes. The cell histories get the same amount again.
constexpr std::int64_t kMaxEventBytes = 900'000;
constexpr std::size_t kMaxPixelHistoryCount = 256;

/// The state bits of a cell or pixel. They must match memory.js.
enum CellFlag : std::uint8_t { Uninitialized = 1, Raced = 2, Differs = 4, ReadUninitialized = 8 };
/// The state bits of an event. They must match events.js.
enum EventFlag : std::uint8_t { MovesUninitialized = 1, DelayedWrite = 2, OutOfOrder = 4, Races = 8 };

TracedBytes toTracedBytes(std::span<const std::byte> bytes) {
  TracedBytes result;
  for (const std::byte bits : bytes)
    result.push_back({bits});
  return result;
}

/// Returns the event kind that an out-of-bounds access at `site` would have had if it had been performed.
TraceEvent::Kind getAttemptedAccessKind(const Site& site) {
  if (site.is<op::Load, op::ImageRead>())
    return TraceEvent::Kind::Read;
  if (site.is<op::Store, op::Copy, op::Fill, op::ImageWrite>())
    return TraceEvent::Kind::Write;
  return site.is<op::Atomic>() ? TraceEvent::Kind::Atomic : TraceEvent::Kind::Violation;
}

/// Serializes the data of a RunViewTracer. Sites are numbered in order of first use.
class RunViewWriter {
public:
  RunViewWriter(const RunViewInput& input, const RunViewTracer& tracer, const RunResult& result)
      : input_(input), tracer_(tracer), result_(result) {}

  void addTo(Json& runView) {
    Json& findings = runView["findings"] = Json::object();
    for (const FindingHighlighter& highlighter : tracer_.getHighlighters())
      findings[getFindingKey(highlighter.getFinding())] = describeHighlights(highlighter);
    runView["lanes"] = describeLanes();
    remainingBytes_ = kMaxEventBytes;
    runView["memories"] = Json::array();
    for (const MemoryMap& map : tracer_.getMaps())
      if (!map.cells.empty())
        runView["memories"].push_back(describeMap(map));
    runView["sites"] = sites_;
  }

private:
  [[nodiscard]] std::string formatItemName(ItemId item) const {
    const NDRange& range = input_.launch.range;
    return item.local == kAsyncCopyItem ? "" : formatCoordinates(range.getGlobalId(item), range.dimensions);
  }

  Json getSiteIndex(const Site* site) {
    if (site == nullptr)
      return nullptr;
    const auto [entry, isNew] = siteIndices_.try_emplace(site, sites_.size());
    if (isNew) {
      Json stack = Json::array();
      for (const StackFrame& frame : site->stack)
        stack.push_back({{"file", frame.where.file}, {"line", frame.where.line}});
      sites_.push_back({{"name", site->name}, {"stack", stack}});
      remainingBytes_ -= std::ssize(renderJson(sites_.back()));
    }
    return entry->second;
  }

  /// Serializes `event` as an array, which halves the report's size; events.js names the fields. An access is
  /// formatted with `layout`, or else with the layout of the pointer that it used.
  Json describeEvent(const TraceEvent& event, std::uint64_t eventIndex, const ObjectLayout* layout = nullptr,
                     unsigned flags = 0) {
    const bool isOutOfBounds = event.violationKind == FindingKind::OutOfBounds;
    Json json = {isOutOfBounds ? getAttemptedAccessKind(*event.site) : event.kind,
                 event.time,
                 eventIndex,
                 event.item.group,
                 formatItemName(event.item),
                 getSiteIndex(event.site),
                 event.releaseTime};
    if (event.violationKind) {
      json.insert(json.end(), {0, truncateText(event.site->text, kMaxNameBytes), "", "", "", ""});
      json.push_back(getKindInfo(*event.violationKind).name);
    } else if (event.isAccess()) {
      const ObjectLayout& pointerLayout = tracer_.getLayout(event.pointerObject);
      const ObjectLayout& displayLayout = layout != nullptr ? *layout : pointerLayout;
      const auto& [loaded, stored, current] = event.values;
      const auto formatBytes = [&](const TracedBytes& bytes) {
        return bytes.empty() ? "" : displayLayout.formatValue(event.bytes, bytes);
      };
      flags |= (displayLayout.mergeInitState(event.bytes, loaded.empty() ? stored : loaded).isUninitialized
                    ? MovesUninitialized
                    : 0) |
               (event.isDelayedWrite ? DelayedWrite : 0) | (current.empty() ? 0 : OutOfOrder);
      const std::string partName = displayLayout.formatName(event.bytes);
      const std::string fullName = pointerLayout.formatName(event.fullRange);
      json.insert(json.end(), {flags, truncateText(partName, kMaxNameBytes), formatBytes(loaded),
                               formatBytes(stored), current == loaded ? "" : formatBytes(current),
                               fullName == partName ? "" : truncateText(fullName, kMaxNameBytes)});
    }
    remainingBytes_ -= std::ssize(renderJson(json));
    return json;
  }

  /// Each highlight has its own copy of its event. For a race, the event is restricted to the bytes that both
  /// accesses share.
  Json describeHighlights(const FindingHighlighter& highlighter) {
    const Finding& finding = highlighter.getFinding();
    const std::vector<const ObservedEvent*> highlights = highlighter.getHighlights();
    Json json = {{"marks", Json::array()}, {"items", Json::array()}};
    for (const Participant& participant : finding.participants)
      json["items"].push_back({{"group", participant.item.group}, {"local", participant.item.local}});
    for (const ObservedEvent* highlight : highlights) {
      const auto& lane = tracer_.getTimeline().getLanes().at(highlight->getEvent().item);
      TraceEvent event = lane.events.at(highlight->window.totalCount - 1);
      if (finding.kind == FindingKind::DataRace)
        event = event.restrictTo(
            intersectRanges(highlights.front()->getEvent().bytes, highlights.back()->getEvent().bytes));
      json["marks"].push_back({{"local", event.item.local}, {"event", describeEvent(event, 0)}});
      if (event.violationKind == FindingKind::OutOfBounds && !finding.element.empty())
        json["marks"].back()["place"] = truncateText(finding.element, kMaxNameBytes);
    }
    for (const MemoryMap& map : tracer_.getMaps())
      if (const auto element = map.layout->findElement(finding))
        json["element"] = *element;
    return json;
  }

  /// If the budget does not cover all lanes, those of the findings' participants have priority.
  Json describeLanes() {
    std::set<ItemId> involved;
    for (const FindingHighlighter& highlighter : tracer_.getHighlighters())
      for (const ObservedEvent* highlight : highlighter.getHighlights())
        involved.insert(highlight->getEvent().item);
    std::map<ItemId, Json> lanes;
    for (const bool isInvolved : {true, false})
      for (const auto& [item, lane] : tracer_.getTimeline().getLanes()) {
        if (involved.contains(item) != isInvolved || remainingBytes_ <= 0)
          continue;
        Json events = Json::array();
        for (const auto& [number, event] : lane.events)
          events.push_back(describeEvent(event, number));
        lanes[item] = {
            {"group", item.group}, {"local", item.local}, {"name", formatItemName(item)}, {"events", events}};
      }
    Json list = Json::array();
    for (auto& [item, lane] : lanes)
      list.push_back(std::move(lane));
    return list;
  }

  [[nodiscard]] const DeviceBuffer* findDeviceBuffer(const MemoryMap& map) const {
    for (const DeviceBuffer& buffer : input_.deviceBuffers)
      if (!map.group && buffer.values.name == map.layout->getName())
        return &buffer;
    return nullptr;
  }

  /// Compares by byte offset, because the mismatch indices use the parameter's type, which can differ from
  /// the display type.
  static bool hasMismatch(const DeviceBuffer& device, ByteRange bytes) {
    const BufferView& view = device.values;
    const auto getByteOffset = [&](std::uint64_t valueIndex) {
      return valueIndex / view.parts.size() * view.type->size +
             view.parts[valueIndex % view.parts.size()].offset;
    };
    const auto next = std::ranges::lower_bound(device.mismatchIndices, bytes.begin, {}, getByteOffset);
    return next != device.mismatchIndices.end() && getByteOffset(*next) < bytes.end;
  }

  [[nodiscard]] unsigned getCellFlags(const MemoryMap& map, std::uint64_t element,
                                      const TracedBytes& bytes) const {
    const MemoryCell& cell = map.cells.at(element);
    const DeviceBuffer* device = findDeviceBuffer(map);
    return (cell.isRaced() ? Raced : 0) | (cell.hasUninitializedRead ? ReadUninitialized : 0) |
           (map.layout->mergeInitState(map.layout->getElementBytes(element), bytes).isUninitialized
                ? Uninitialized
                : 0) |
           (device != nullptr && hasMismatch(*device, {element * bytes.size(), (element + 1) * bytes.size()})
                ? Differs
                : 0);
  }

  static Json getWriterJson(const MemoryCell& cell) {
    return cell.getLastWriter() ? Json(*cell.getLastWriter()) : Json();
  }

  /// Appends to `flaggedElements` the elements that have flags and are not in the grid.
  Json describePicture(const MemoryMap& map, std::vector<std::uint64_t>& flaggedElements) const {
    const auto [width, height, step] = *map.picture;
    Json json = {{"width", width}, {"height", height}, {"step", step}};
    json["part"] = map.layout->getComponents().size() > 1 ? map.layout->getComponents().front().path : "";
    std::vector<ScalarValue> numbers;
    for (std::uint64_t pixel = 0; pixel < width * height; ++pixel) {
      const std::uint64_t element = map.getPixelElement(pixel);
      const TracedBytes bytes = tracer_.getContents(map, element);
      const unsigned flags = getCellFlags(map, element, bytes);
      json["flags"].push_back(flags);
      json["writers"].push_back(getWriterJson(map.cells.at(element)));
      numbers.push_back(map.layout->getFirstScalar(bytes));
      if (flags != 0 && !map.cells.at(element).isInGrid)
        flaggedElements.push_back(element);
    }
    const auto hasShade = [](const ScalarValue& number) {
      return !number.poison && std::isfinite(number.real());
    };
    std::vector<ScalarValue> shaded;
    std::ranges::copy_if(numbers, std::back_inserter(shaded), hasShade);
    const auto [minValue, maxValue] = shaded.empty() ? std::ranges::minmax_result<ScalarValue>()
                                                     : std::ranges::minmax(shaded, {}, &ScalarValue::real);
    for (const ScalarValue& number : numbers) {
      const double fraction = (number.real() - minValue.real()) / (maxValue.real() - minValue.real());
      json["shades"].push_back(hasShade(number) && std::isfinite(fraction) ? std::lround(255 * fraction)
                                                                           : 128);
    }
    if (!shaded.empty())
      json["range"] = {formatNumber(minValue), formatNumber(maxValue)};
    return json;
  }

  [[nodiscard]] Json describeCell(const MemoryMap& map, std::uint64_t element) const {
    const ObjectLayout& layout = *map.layout;
    const MemoryCell& cell = map.cells.at(element);
    const TracedBytes bytes = tracer_.getContents(map, element);
    Json json = {{"index", element},
                 {"subscript", layout.formatSubscript(element)},
                 {"value", layout.formatValue(layout.getElementBytes(element), bytes)},
                 {"flags", getCellFlags(map, element, bytes)},
                 {"writer", getWriterJson(cell)}};
    if (!cell.isInGrid)
      json["isPixel"] = true;
    if (const DeviceBuffer* device = findDeviceBuffer(map))
      json["device"] = layout.formatValue(
          layout.getElementBytes(element),
          toTracedBytes(device->values.bytes.subspan(element * bytes.size(), bytes.size())));
    return json;
  }

  Json describeMap(const MemoryMap& map) {
    std::vector<std::uint64_t> flaggedElements;
    Json picture = map.picture ? describePicture(map, flaggedElements) : Json();
    std::set<std::uint64_t> selectedElements;
    for (std::size_t index = 0; index < flaggedElements.size();
         index += (flaggedElements.size() - 1) / kMaxPixelHistoryCount + 1)
      selectedElements.insert(flaggedElements[index]);
    for (const auto& [element, cell] : map.cells)
      if (cell.isInGrid)
        selectedElements.insert(element);

    Json cells = Json::array();
    for (const std::uint64_t element : selectedElements)
      cells.push_back(describeCell(map, element));
    // If the budget does not cover all histories, those of flagged cells have priority.
    for (const bool isFlagged : {true, false})
      for (Json& cell : cells)
        if ((cell["flags"] != 0) == isFlagged && remainingBytes_ > 0)
          cell["history"] = describeHistory(map, cell["index"]);

    const std::optional<unsigned> parameter = tracer_.getModel().objects[map.object].parameterIndex;
    const bool isConstant = tracer_.getModel().objects[map.object].space == AddressSpace::Constant;
    return {{"name", truncateText(map.layout->getName(), kMaxNameBytes)},
            {"space", map.group    ? "local"
                      : isConstant ? "constant"
                                   : "global"},
            {"type", map.layout->getElementType().name},
            {"length", map.layout->getLength()},
            {"rowLength", map.rowLength},
            {"group", map.group ? Json(*map.group) : Json()},
            {"written", map.group || result_.wasWritten[parameter.value()]},
            {"cells", std::move(cells)},
            {"picture", std::move(picture)}};
  }

  Json describeHistory(const MemoryMap& map, std::uint64_t element) {
    Json history = Json::array();
    for (const auto& [number, entry] : map.cells.at(element).getHistory())
      history.push_back(describeEvent(entry.event, number, map.layout, entry.isRacy ? Races : 0));
    return history;
  }

  const RunViewInput& input_;
  const RunViewTracer& tracer_;
  const RunResult& result_;
  std::map<const Site*, std::size_t> siteIndices_;
  Json sites_ = Json::array();
  std::int64_t remainingBytes_ = kMaxEventBytes;
};

/// Returns "n = 64" for each argument that is passed by value.
std::vector<std::string> describeScalarArguments(const Launch& launch) {
  std::vector<std::string> values;
  for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
    const Parameter& parameter = launch.getSignature().parameters[index];
    if (const auto* value = std::get_if<ValueArgument>(&launch.arguments[index]))
      values.push_back(fmt::format(
          "{} = {}", truncateText(parameter.name, kMaxNameBytes),
          ObjectLayout(parameter.type).formatValue({0, value->bytes.size()}, toTracedBytes(value->bytes))));
  }
  return values;
}

} // namespace

std::string truncateText(std::string_view text, std::size_t maxBytes) {
  if (text.size() <= maxBytes)
    return std::string(text);
  while (maxBytes > 0 && (text[maxBytes] & 0xC0) == 0x80) // Do not split a UTF-8 sequence.
    --maxBytes;
  return std::string(text.substr(0, maxBytes)) + "…";
}

std::string getFindingKey(const Finding& finding) {
  const SourceRange location = finding.locations.empty() ? SourceRange{} : finding.locations.front();
  return fmt::format("{}:{} {}", location.line, location.column,
                     truncateText(finding.message, 4 * kMaxNameBytes));
}

std::string renderRunView(RunViewInput input, const RunControl& control) {
  input.findings.resize(std::min(input.findings.size(), kMaxReportedFindingCount));
  const Launch launch = input.launch.clone();
  RunViewTracer tracer(launch, input);
  RunOptions options = input.options;
  options.checks = tracer.getRequiredChecks();
  const RunResult result =
      run(launch, options, {.control = control, .observers = std::array<Observer*, 1>{&tracer}});
  tracer.finish();

  const NDRange& range = launch.range;
  Json runView = {{"kernel", launch.kernel},
                  {"declaration", toJson(launch.getSignature().declaration)},
                  {"global", range.trimToDimensions(range.global)},
                  {"local", range.trimToDimensions(range.local)},
                  {"groups", range.getGroupCount()},
                  {"warp", resolveDeviceModel(launch, options).warpSize},
                  {"values", describeScalarArguments(launch)},
                  {"status", getName(result.status)},
                  {"printed", truncateText(result.printfOutput, kMaxDisplayedPrintfBytes)}};
  RunViewWriter(input, tracer, result).addTo(runView);
  return renderJson(runView);
}

} // namespace clsim
