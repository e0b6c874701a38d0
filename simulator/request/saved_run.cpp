// The records of a saved run, in order. Numbers are decimal, separated by spaces.
//
// - `option`: --name=value.
// - `chosen-*`: a default that clsim had chosen, for the report only.
// - `unit`: a file's name, followed by its `text` and each `build-option`.
// - `include`: a file's name, followed by its `text`.
// - `memory`: an allocation's bytes, followed by `unwritten`: each uninitialized range's offset and size.
// - `value`: the bytes of a by-value argument.
// - `buffer`: memory (from 1; 0 is a null pointer), offset, size, access.
// - `image`: the same, then shape, order, type, width, height, depth, row pitch, slice pitch.
// - `local`: its size.
// - `sampler`: its bits.
#include "simulator/request/saved_run.hpp"

#include "builtins/image_format.hpp"
#include "simulator/io/record_file.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/request/launch_options.hpp"

#include <algorithm>

#include <fmt/ranges.h>

namespace clsim {
namespace {

constexpr RecordFormat kSavedRunFormat{.magic = "clsim-run", .description = "saved run", .version = 1};

using Numbers = std::vector<std::uint64_t>;

std::string formatNumbers(const Numbers& numbers) {
  return fmt::to_string(fmt::join(numbers, " "));
}

std::string bytesToString(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Appends to `ranges` the offset and size of each uninitialized range within the `size` bytes at `offset`.
void findUninitializedRanges(const Allocation& memory, std::uint64_t offset, std::uint64_t size,
                             Numbers& ranges) {
  if (size == 0 || memory.isInitialized(offset, size))
    return;
  if (size > 1) {
    findUninitializedRanges(memory, offset, size / 2, ranges);
    findUninitializedRanges(memory, offset + size / 2, size - size / 2, ranges);
  } else if (!ranges.empty() && ranges[ranges.size() - 2] + ranges.back() == offset) {
    ++ranges.back();
  } else {
    ranges.insert(ranges.end(), {offset, 1});
  }
}

class SavedRunEncoder {
public:
  void add(std::string tag, std::string bytes) { records_.push_back({std::move(tag), std::move(bytes)}); }
  [[nodiscard]] std::string finish() const { return kSavedRunFormat.encode(records_); }

  void operator()(const ValueArgument& value) { add("value", bytesToString(value.bytes)); }
  void operator()(const BufferArgument& buffer) { add("buffer", formatNumbers(encodeBuffer(buffer))); }
  void operator()(const LocalArgument& local) { add("local", std::to_string(local.bytes.value_or(0))); }
  void operator()(const Sampler& sampler) { add("sampler", std::to_string(sampler.toBits())); }
  void operator()(const ImageArgument& image) {
    const ImageLayout& layout = image.layout;
    Numbers numbers = encodeBuffer(image.pixels);
    numbers.insert(numbers.end(),
                   {static_cast<unsigned>(layout.shape), static_cast<unsigned>(layout.format.order),
                    static_cast<unsigned>(layout.format.type), layout.width, layout.height, layout.depth,
                    layout.rowPitch, layout.slicePitch});
    add("image", formatNumbers(numbers));
  }
  void operator()(const SvmArgument& /*pointer*/) {
    throw Unsupported("a launch that uses shared virtual memory cannot be saved");
  }

private:
  Numbers encodeBuffer(const BufferArgument& buffer) {
    if (!buffer.memory)
      return {0, 0, 0, 0};
    const Allocation& memory = *buffer.memory;
    const auto index =
        static_cast<std::uint64_t>(std::ranges::find(allocations_, &memory) - allocations_.begin());
    if (index == allocations_.size()) {
      allocations_.push_back(&memory);
      Numbers ranges;
      findUninitializedRanges(memory, 0, memory.size(), ranges);
      add("memory", bytesToString(memory.getBytes()));
      add("unwritten", formatNumbers(ranges));
    }
    return {index + 1, buffer.offset, buffer.getByteCount(), static_cast<unsigned>(buffer.access)};
  }

  std::vector<Record> records_;
  std::vector<const Allocation*> allocations_;
};

void requireValid(bool condition) {
  if (!condition)
    throw InputError("its records are inconsistent");
}

Numbers parseNumbers(std::string_view text) {
  Numbers numbers;
  if (!text.empty())
    for (const std::string_view token : split(text, " "))
      numbers.push_back(parseCount(token));
  return numbers;
}

bool isWithinBounds(std::uint64_t offset, std::uint64_t size, std::uint64_t totalSize) {
  return offset <= totalSize && size <= totalSize - offset;
}

class SavedRunDecoder {
public:
  void readRecord(const Record& record) {
    const std::string& tag = record.tag;
    const auto bytes = std::as_bytes(std::span(record.bytes));
    if (tag == "option") {
      setOptions(request_, std::span(&record.bytes, 1));
    } else if (tag == "chosen-local") {
      request_.storedDefaults.local = record.bytes;
    } else if (tag == "chosen-value") {
      request_.storedDefaults.arguments.push_back(record.bytes);
    } else if (tag == "chosen-length") {
      request_.storedDefaults.autoSized.push_back(record.bytes);
    } else if (tag == "unit") {
      text_ =
          &request_.units.emplace_back(BuildRequest{.fileName = record.bytes, .selfContained = true}).text;
    } else if (tag == "build-option") {
      requireValid(!request_.units.empty());
      request_.units.back().options.push_back(record.bytes);
    } else if (tag == "include") {
      text_ = &includes_[record.bytes];
    } else if (tag == "text") {
      requireValid(text_ != nullptr);
      *text_ = record.bytes;
    } else if (tag == "memory") {
      allocations_.push_back(Allocation::createFromBytes(bytes));
    } else if (tag == "unwritten") {
      markUninitialized(parseNumbers(record.bytes));
    } else if (tag == "value") {
      request_.storedArguments.emplace_back(ValueArgument{{bytes.begin(), bytes.end()}});
    } else {
      request_.storedArguments.push_back(decodeArgument(tag, parseNumbers(record.bytes)));
    }
  }

  LaunchRequest finish() {
    requireValid(!request_.units.empty());
    for (BuildRequest& unit : request_.units)
      unit.includes = includes_;
    return std::move(request_);
  }

private:
  void markUninitialized(const Numbers& ranges) {
    requireValid(!allocations_.empty() && ranges.size() % 2 == 0);
    for (std::size_t i = 0; i < ranges.size(); i += 2) {
      requireValid(isWithinBounds(ranges[i], ranges[i + 1], allocations_.back()->size()));
      allocations_.back()->markUninitialized(ranges[i], ranges[i + 1]);
    }
  }

  [[nodiscard]] Argument decodeArgument(std::string_view tag, const Numbers& numbers) const {
    if (tag == "local" && numbers.size() == 1)
      return LocalArgument{numbers[0]};
    if (tag == "sampler" && numbers.size() == 1 && (numbers[0] & 0xEU) <= 8)
      return Sampler::fromBits(numbers[0]);
    if (tag == "buffer" && numbers.size() == 4)
      return decodeBuffer(numbers);
    requireValid(tag == "image" && numbers.size() == 12);
    return decodeImage(numbers);
  }

  [[nodiscard]] BufferArgument decodeBuffer(const Numbers& numbers) const {
    if (numbers[0] == 0)
      return {};
    requireValid(numbers[0] <= allocations_.size() &&
                 numbers[3] <= static_cast<unsigned>(AccessMode::WriteOnly));
    const std::shared_ptr<Allocation>& memory = allocations_[numbers[0] - 1];
    requireValid(isWithinBounds(numbers[1], numbers[2], memory->size()));
    const bool isFullSize = numbers[2] == memory->size();
    return {memory, numbers[1], isFullSize ? std::nullopt : std::optional(numbers[2]),
            static_cast<AccessMode>(numbers[3])};
  }

  [[nodiscard]] ImageArgument decodeImage(const Numbers& numbers) const {
    const ImageLayout layout{static_cast<ImageShape>(numbers[4]),
                             {static_cast<ChannelOrder>(numbers[5]), static_cast<ChannelType>(numbers[6])},
                             numbers[7],
                             numbers[8],
                             numbers[9],
                             numbers[10],
                             numbers[11]};
    requireValid(numbers[0] != 0 && layout.shape <= ImageShape::Image3D && isSupported(layout.format) &&
                 std::ranges::max(numbers) <= Allocation::kMaxBytes &&
                 std::min({layout.width, layout.height, layout.depth}) > 0);
    const __uint128_t rowSize = __uint128_t{layout.width} * getPixelBytes(layout.format);
    requireValid(rowSize * layout.height * layout.depth <= numbers[2] &&
                 __uint128_t{layout.depth - 1} * layout.slicePitch +
                         __uint128_t{layout.height - 1} * layout.rowPitch + rowSize <=
                     numbers[2]);
    return {decodeBuffer(numbers), layout};
  }

  LaunchRequest request_;
  SourceFiles includes_;
  std::string* text_ = nullptr;
  std::vector<std::shared_ptr<Allocation>> allocations_;
};

} // namespace

std::string encodeSavedRun(const Launch& launch, std::span<const BuildRequest> units,
                           const RunOptions& options, const ReportSettings& reportSettings) {
  SavedRunEncoder encoder;
  if (!launch.sharedVirtualMemory.empty())
    encoder(SvmArgument{});

  const NDRange& range = launch.range;
  LaunchRequest request{.fpContract = std::ranges::any_of(units, &BuildRequest::fpContract),
                        .kernel = launch.kernel,
                        .global = range.trimToDimensions(range.global),
                        .local = range.trimToDimensions(range.local),
                        .offset = range.offset == Size3{} ? Numbers{} : range.trimToDimensions(range.offset),
                        .showAs = reportSettings.showAs,
                        .options = withDefaultPerformance(options)};
  // No run has a `maxSteps` of 0, so the limit is stored even when it equals the current default.
  for (std::string& token : serializeOptions(request, {.options = {.maxSteps = 0}}))
    encoder.add("option", std::move(token));

  if (!reportSettings.defaults.local.empty())
    encoder.add("chosen-local", reportSettings.defaults.local);
  for (const std::string& argument : reportSettings.defaults.arguments)
    encoder.add("chosen-value", argument);
  for (const std::string& name : reportSettings.defaults.autoSized)
    encoder.add("chosen-length", name);

  SourceFiles includes = launch.program.getSources();
  for (const BuildRequest& unit : units) {
    encoder.add("unit", unit.fileName);
    encoder.add("text", unit.text);
    for (const std::string& option : unit.options)
      encoder.add("build-option", option);
    includes.erase(unit.fileName);
  }
  for (const auto& [name, text] : includes) {
    encoder.add("include", name);
    encoder.add("text", text);
  }
  for (const Argument& argument : launch.arguments)
    std::visit(encoder, argument);
  return encoder.finish();
}

bool isSavedRun(std::string_view bytes) {
  return kSavedRunFormat.hasMagic(bytes);
}

LaunchRequest decodeSavedRun(std::string_view bytes, const std::string& name) {
  const std::vector<Record> records = kSavedRunFormat.decode(bytes, name);
  LaunchRequest request = withErrorContext(fmt::format("the saved run '{}' is damaged", name), [&] {
    SavedRunDecoder decoder;
    for (const Record& record : records)
      decoder.readRecord(record);
    return decoder.finish();
  });
  request.file = name;
  return request;
}

} // namespace clsim
