#include "simulator/report/json.hpp"

#include "simulator/report/text.hpp"
#include "simulator/verdict/command_result.hpp"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

namespace clsim {

Json toJson(const SourceRange& range) {
  return {{"file", range.file}, {"line", range.line}, {"column", range.column}, {"length", range.length}};
}

namespace {

using clsim::toJson;

Json toJson(const Participant& participant) {
  Json stack = Json::array();
  for (const StackFrame& frame : participant.stack)
    stack.emplace_back(toJson(frame.where))["function"] = frame.function;
  return {{"global", participant.globalId},
          {"local", participant.localId},
          {"group", participant.groupId},
          {"action", participant.action},
          {"stack", std::move(stack)}};
}

Json toJson(const Note& note) {
  Json json = {{"kind", note.kind == Note::Kind::Help ? "help" : "note"}, {"text", note.text}};
  if (note.source)
    json["location"] = toJson(note.source->range);
  return json;
}

Json toJson(const Gap& gap) {
  return {{"kind", getName(gap.kind)}, {"message", gap.message}, {"loses-verdict", gap.losesVerdict()}};
}

template <class T>
Json toJsonArray(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items)
    list.push_back(toJson(item));
  return list;
}

Json toJson(const ChosenDefaults& defaults) {
  Json options = Json::array();
  if (!defaults.local.empty())
    options.push_back("--local=" + defaults.local);
  for (const std::string& argument : defaults.arguments)
    options.push_back("--arg=" + argument);
  return {{"options", std::move(options)}, {"unchecked", defaults.autoSized}};
}

} // namespace

Json toJson(const ScalarValue& number) {
  const ScalarInfo& type = getScalarInfo(number.scalar);
  if (number.poison)
    return nullptr;
  if (!type.isFloat)
    return type.isSigned ? Json(signExtend(number.bits, type.bytes)) : Json(number.bits);
  // A float is widened exactly, so a reader that uses doubles gets the exact value.
  const double real = number.real();
  if (!std::isfinite(real))
    return formatNumber(number);
  const bool isInteger =
      real == std::trunc(real) && std::abs(real) < 0x1p53 && (real != 0 || !std::signbit(real));
  return isInteger ? Json(static_cast<std::int64_t>(real)) : Json(real);
}

Json toJson(std::span<const BufferView> buffers) {
  Json json = Json::object();
  for (const BufferView& buffer : buffers) {
    Json::array_t values;
    values.reserve(buffer.size());
    for (std::uint64_t i = 0; i < buffer.size(); ++i)
      values.push_back(toJson(buffer[i]));
    Json entry = {{"type", buffer.type->name}};
    if (buffer.image)
      entry["size"] = Size3{buffer.image->width, buffer.image->height, buffer.image->depth};
    if (!buffer.type->fields.empty())
      for (const Component& part : buffer.parts)
        entry["fields"].push_back(part.path.substr(1));
    entry["values"] = std::move(values);
    json[buffer.name] = std::move(entry);
  }
  return json;
}

Json toJson(const Finding& finding) {
  Json json = {{"kind", getKindInfo(finding.kind).name},
               {"severity", getName(finding.severity)},
               {"count", finding.count},
               {"message", finding.message},
               {"locations", toJsonArray(finding.locations)}};
  json["variable"] = finding.variable.empty() ? Json() : Json(finding.variable);
  json["element"] = finding.element.empty() ? Json() : Json(finding.element);
  json["index"] = finding.index ? Json(*finding.index) : Json();
  json["work-items"] = toJsonArray(finding.participants);
  json["notes"] = toJsonArray(finding.notes);
  json["fingerprint"] = finding.fingerprint();
  json["fingerprints"] = finding.fingerprints();
  json["effect"] = getName(finding.effect);
  return json;
}

Json toJson(const CommandResult& result, bool includesText) {
  Json findings = Json::array();
  for (const Finding& finding : result.findings) {
    Json& json = findings.emplace_back(toJson(finding));
    if (!result.witnesses.empty() && result.witnesses[finding.witnessIndex].replay)
      json["replay"] = *result.witnesses[finding.witnessIndex].replay;
    if (includesText)
      json["text"] = renderFinding(finding, result.sources);
  }
  Json json = {{"schema", kJsonSchema},
               {"status", getName(result.status)},
               {"exit-status", getExitStatus(result)},
               {"findings", std::move(findings)},
               {"gaps", toJsonArray(result.gaps)},
               {"suppressed", result.suppressedCount}};
  if (result.baseline)
    json["baseline"] = {{"known", result.baseline->knownFindings.size()},
                        {"stale", result.findStaleEntries()}};
  return json;
}

void addLaunchKeys(Json& json, const LaunchReport& report, Json buffers) {
  json["kernel"] = report.kernel;
  json["global"] = report.range.trimToDimensions(report.range.global);
  json["local"] = report.range.trimToDimensions(report.range.local);
  json["defaults"] = toJson(report.defaults);
  json["buffers"] = std::move(buffers);
  json["printf"] = report.result.printfOutput;
}

std::string renderJson(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace clsim
