// The records of a recording file: `header`, in JSON; then for each outcome, `outcome` with its launch count
// (or `unfused`), one `memory` per argument, and `printf`.

#include "features/gpu-diff/recording.hpp"

#include "clsim/error.hpp"
#include "core/build_options.hpp"
#include "simulator/io/record_file.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <xxhash.h>

#include <algorithm>

namespace clsim {

// NOLINTBEGIN(modernize-avoid-c-arrays): in the library's macro.
NLOHMANN_JSON_SERIALIZE_ENUM(DeviceType, {{DeviceType::Other, "other"},
                                          {DeviceType::Gpu, "gpu"},
                                          {DeviceType::Accelerator, "accelerator"},
                                          {DeviceType::Cpu, "cpu"}})
NLOHMANN_JSON_SERIALIZE_ENUM(DevicePreset, {{DevicePreset::None, nullptr},
                                            {DevicePreset::Nvidia, "nvidia"},
                                            {DevicePreset::NvidiaPascal, "nvidia-pascal"},
                                            {DevicePreset::AmdGcn, "amd-gcn"},
                                            {DevicePreset::AmdRdna, "amd-rdna"},
                                            {DevicePreset::Cpu, "cpu"},
                                            {DevicePreset::Intel, "intel"}})
NLOHMANN_JSON_SERIALIZE_ENUM(DeviceRun::Status, {{DeviceRun::Status::Crashed, "crashed"},
                                                 {DeviceRun::Status::Hung, "hung"},
                                                 {DeviceRun::Status::Completed, "completed"}})
// NOLINTEND(modernize-avoid-c-arrays)

namespace {

constexpr RecordFormat kFormat{.magic = "clsim-recording", .description = "device recording", .version = 1};

/// Hashes a sequence of values. The hashes are stored in recordings, so the hashed input must never change.
class SequenceHash {
public:
  SequenceHash& addBytes(const void* data, std::size_t size) {
    hash_ = XXH64(data, size, hash_);
    return *this;
  }
  SequenceHash& addText(std::string_view text) { return addBytes(text.data(), text.size()); }
  template <class... Numbers>
  SequenceHash& addNumbers(Numbers... numbers) {
    (addText(std::to_string(static_cast<std::uint64_t>(numbers))), ...);
    return *this;
  }
  [[nodiscard]] std::string toHex() const { return fmt::format("{:016x}", hash_); }

private:
  XXH64_hash_t hash_ = 0;
};

std::string hashSource(const DeviceJob& job) {
  std::vector<std::string> texts = {job.text};
  for (const auto& [name, text] : job.includes)
    texts.push_back(text);
  for (std::string& text : texts)
    std::erase(text, '\r');
  std::sort(texts.begin() + 1, texts.end());
  SequenceHash hash;
  for (const std::string& text : texts)
    hash.addText(text);
  return hash.toHex();
}

std::string hashOptions(const DeviceJob& job) {
  // Joined without a separator, so that `-D N=1` and `-DN=1` hash equally.
  return SequenceHash().addText(join(partitionOptions(job.options).otherOptions, "")).toHex();
}

std::string hashSizes(const NDRange& range) {
  SequenceHash hash;
  for (unsigned d = 0; d < range.dimensions; ++d)
    hash.addNumbers(range.global[d], range.local[d], range.offset[d]);
  return hash.toHex();
}

std::string hashArguments(const DeviceJob& job) {
  SequenceHash hash;
  for (const DeviceArgument& argument : job.arguments) {
    hash.addNumbers(argument.kind, argument.parameter, argument.access)
        .addBytes(argument.bytes.data(), argument.bytes.size());
    if (const ImageLayout& image = argument.layout; argument.kind == DeviceArgument::Kind::Image)
      hash.addNumbers(image.shape, image.format.order, image.format.type, image.width, image.height,
                      image.depth);
  }
  return hash.toHex();
}

/// Checks the range, because the JSON library would silently convert any number.
template <class Count = std::uint32_t>
Count parseJsonCount(const Json& json) {
  return static_cast<Count>(parseCount(json.dump(), 0, std::numeric_limits<Count>::max()));
}

DeviceInfo parseDeviceInfo(const Json& json) {
  return {.name = json.at("name"),
          .platform = json.at("platform"),
          .driver = json.at("driver"),
          .version = json.at("version"),
          .type = json.at("type"),
          .computeUnitCount = parseJsonCount(json.at("compute_units")),
          .warpSize = parseJsonCount(json.at("warp")),
          .preset = json.at("like"),
          .limits = {parseJsonCount<std::uint64_t>(json.at("max_group_size")),
                     parseJsonCount<std::uint64_t>(json.at("local_bytes")),
                     parseJsonCount<std::uint64_t>(json.at("constant_bytes"))},
          .subGroupSize = parseJsonCount(json.value("sub_group_size", Json(0))),
          .maxKernelGroupSize = parseJsonCount<std::uint64_t>(json.value("kernel_group_size", Json(0)))};
}

void appendOutputRecords(std::vector<Record>& records, const DeviceOutputs& outputs) {
  for (const DeviceBytes& bytes : outputs.memory)
    records.push_back({"memory", std::string(bytes.begin(), bytes.end())});
  records.push_back({"printf", outputs.printed});
}

DeviceRecording parseRecords(const std::vector<Record>& records) {
  DeviceRecording recording;
  DeviceOutputs* outputs = nullptr;
  for (const auto& [tag, bytes] : records) {
    if (tag == "header") {
      const Json header = Json::parse(bytes);
      recording.device = parseDeviceInfo(header.at("device"));
      recording.launchHashes = header.at("launch").get<LaunchHashes>();
      recording.run.status = header.at("ending");
      recording.run.failure = header.at("failure");
    } else if (tag == "outcome") {
      recording.run.outcomes.push_back({.launchCount = parseJsonCount(Json::parse(bytes))});
      outputs = &recording.run.outcomes.back().outputs;
    } else if (tag == "unfused") {
      outputs = &recording.unfusedOutputs.emplace();
    } else if (tag == "memory" && outputs != nullptr) {
      outputs->memory.emplace_back(bytes.begin(), bytes.end());
    } else if (tag == "printf" && outputs != nullptr) {
      outputs->printed = bytes;
    }
  }
  return recording;
}

bool matchesJobBuffers(const DeviceOutputs& outputs, const DeviceJob& job) {
  return std::ranges::equal(outputs.memory, job.arguments,
                            [](const DeviceBytes& bytes, const DeviceArgument& argument) {
                              return bytes.size() == (argument.ownsMemory() ? argument.bytes.size() : 0);
                            });
}

} // namespace

LaunchHashes hashLaunch(const DeviceJob& job) {
  return {{"source", hashSource(job)},
          {"options", hashOptions(job)},
          {"kernel", SequenceHash().addText(job.kernel).toHex()},
          {"sizes", hashSizes(job.range)},
          {"arguments", hashArguments(job)}};
}

std::string encodeRecording(const DeviceRecording& recording) {
  const Json header = {{"device", toJson(recording.device)},
                       {"launch", recording.launchHashes},
                       {"ending", recording.run.status},
                       {"failure", recording.run.failure}};
  std::vector<Record> records = {{"header", renderJson(header)}};
  for (const DeviceRun::Outcome& outcome : recording.run.outcomes) {
    records.push_back({"outcome", std::to_string(outcome.launchCount)});
    appendOutputRecords(records, outcome.outputs);
  }
  if (recording.unfusedOutputs) {
    records.push_back({"unfused", ""});
    appendOutputRecords(records, *recording.unfusedOutputs);
  }
  return kFormat.encode(records);
}

DeviceRecording decodeRecording(std::string_view bytes, const std::string& name) {
  const std::vector<Record> records = kFormat.decode(bytes, name);
  const auto makeDamagedFileError = [&](const std::exception& error) {
    return InputError(fmt::format("'{}' is damaged: {}", name, error.what()));
  };
  try {
    return parseRecords(records);
  } catch (const Json::exception& error) {
    throw makeDamagedFileError(error);
  } catch (const InputError& error) {
    throw makeDamagedFileError(error);
  }
}

void checkRecordingMatchesJob(const DeviceRecording& recording, const DeviceJob& job,
                              const std::string& name) {
  std::vector<std::string> differingAspects;
  for (const auto& [aspect, hash] : hashLaunch(job))
    if (const auto recorded = recording.launchHashes.find(aspect);
        recorded == recording.launchHashes.end() || recorded->second != hash)
      differingAspects.push_back(aspect);
  if (!differingAspects.empty())
    throw InputError(fmt::format("'{}' is a recording of another launch: it differs in its {}", name,
                                 join(differingAspects, " and ")));

  const DeviceRun& run = recording.run;
  if ((run.status == DeviceRun::Status::Completed && run.outcomes.empty()) ||
      (recording.unfusedOutputs && !matchesJobBuffers(*recording.unfusedOutputs, job)) ||
      !std::ranges::all_of(run.outcomes,
                           [&](const auto& outcome) { return matchesJobBuffers(outcome.outputs, job); }))
    throw InputError(fmt::format("'{}' is damaged: its buffer sizes do not match its launch", name));
}

Json toJson(const DeviceInfo& device) {
  Json json = {{"name", device.name},
               {"platform", device.platform},
               {"driver", device.driver},
               {"version", device.version},
               {"type", device.type},
               {"compute_units", device.computeUnitCount},
               {"warp", device.warpSize},
               {"like", device.preset},
               {"max_group_size", device.limits.groupSize},
               {"local_bytes", device.limits.localBytes},
               {"constant_bytes", device.limits.constantBytes}};
  if (device.subGroupSize != 0)
    json["sub_group_size"] = device.subGroupSize;
  if (device.maxKernelGroupSize != 0)
    json["kernel_group_size"] = device.maxKernelGroupSize;
  return json;
}

std::string toString(DeviceType type) {
  return Json(type);
}

} // namespace clsim
