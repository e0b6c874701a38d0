// Tests the parsing of argument values, array files, images and samplers.

#include "simulator/io/array_file.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/image_parser.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/parsing/value_parser.hpp"
#include "tests/support/support.hpp"

#include <set>

namespace clsim {
namespace {

using ::testing::HasSubstr;

std::string formatValues(const BufferView& buffer) {
  std::vector<std::string> numbers;
  for (std::uint64_t i = 0; i < buffer.size(); ++i)
    numbers.push_back(formatNumber(buffer[i]));
  return join(numbers, " ");
}

BufferView parseView(const TypeRef& type, const std::string& value, std::uint64_t seed = 0) {
  return BufferView::fromBytes("b", type, parseBufferInitializer(value, type, {.seed = seed}).toBytes());
}

/// Returns the parsed scalars of `value` as text, or the error message.
std::string parseAndFormat(const TypeRef& type, const std::string& value) {
  std::string text;
  const std::string errorMessage = getInputErrorMessage([&] { text = formatValues(parseView(type, value)); });
  return text.empty() ? errorMessage : text;
}
std::string parseAndFormat(const char* type, const std::string& value) {
  return parseAndFormat(findType(type), value);
}

std::string parseFile(const std::string& name, const std::string& bytes, const char* type = "float") {
  const TempWorkspace workspace;
  return parseAndFormat(type, "@" + workspace.writeFile(name, bytes));
}

std::string getSamplePath(const std::string& name) {
  return getProjectPath("tests/simulator/request/samples/" + name);
}

const TypeRef kEntry = std::make_shared<DataType>(DataType{
    .kind = DataType::Kind::Struct,
    .name = "Entry",
    .size = 32,
    .fields = {{"tag", 0, makeScalarType(Scalar::Int)}, {"at", 16, makeVectorType(Scalar::Float, 3)}}});

TEST(Values, GeneratorsCountElementsAndFillComponents) {
  EXPECT_EQ(parseAndFormat("int", "zeros:2"), "0 0");
  EXPECT_EQ(parseAndFormat("half2", "ones:2"), "1 1 1 1");
  EXPECT_EQ(parseAndFormat("double", "fill:3:-2.5"), "-2.5 -2.5 -2.5");
  EXPECT_EQ(parseAndFormat("int2", "fill:3:1,2"), "1 2 1 2 1 2");
  EXPECT_EQ(parseAndFormat("float3", "range:2"), "0 1 2 3 4 5");
  EXPECT_EQ(parseAndFormat("uint", "range:3:4:-2"), "4 2 0");
  EXPECT_EQ(parseAndFormat("uchar", "range:3:254"), "254 255 0");
  EXPECT_EQ(parseAndFormat("float", "range:3:1:0.5"), "1 1.5 2");
  EXPECT_EQ(parseView(findType("float3"), "1,2,3,4,5,6").bytes.size(), 32U);
}

TEST(Values, AcceptCommonNumericNotations) {
  EXPECT_EQ(parseAndFormat("int", "[+1, 0x10, 3.0, 1e3, -2147483648, 0xFFFFFFFF,]"),
            "1 16 3 1000 -2147483648 -1");
  EXPECT_EQ(parseAndFormat("float", "1.5f, .5, -inf, nan, 0x1p-2, 1e-60"), "1.5 0.5 -inf nan 0.25 0");
  EXPECT_EQ(parseAndFormat("ulong", "18446744073709551615"), "18446744073709551615");
}

TEST(Values, InvalidValueErrorNamesValueAndLimits) {
  EXPECT_THAT(parseAndFormat("long", "1e18"), HasSubstr("without a decimal point or an exponent"));
  EXPECT_EQ(parseAndFormat("uchar", "256"), "'256' does not fit in 'uchar', which holds 0 to 255");
  EXPECT_THAT(parseAndFormat("uint", "-1"), HasSubstr("0 to 4294967295"));
  EXPECT_EQ(parseAndFormat("int", "2.5"), "'2.5' is not an integer");
  EXPECT_EQ(parseAndFormat("float", "1e39"), "'1e39' is too large for a float");
  EXPECT_EQ(parseAndFormat("half", "70000"), "'70000' is too large for a half");
  EXPECT_EQ(parseAndFormat("float", "1,,2"), "'' is not a number");
  EXPECT_EQ(parseAndFormat("float4", "1,2,3,4,5"), "each 'float4' takes 4 numbers, but there are 5");
  EXPECT_THAT(parseAndFormat("int", "zero:4"), HasSubstr("the choices are 'zeros'"));
  EXPECT_THAT(parseAndFormat("int", "zeros:0"), HasSubstr("the minimum is 1"));
  EXPECT_THAT(parseAndFormat("int", "zeros:9999999999999"), HasSubstr("limit of 4 GiB"));
  EXPECT_THAT(parseAndFormat("uchar", "random:4:0:257"), HasSubstr("no range of 'uchar'"));
}

TEST(Values, RandomValuesCoverRangeAndDependOnSeed) {
  const BufferView samples = parseView(findType("char"), "random:500:-3:3");
  std::set<double> distinctValues;
  for (std::uint64_t i = 0; i < samples.size(); ++i)
    distinctValues.insert(samples[i].real());
  EXPECT_EQ(distinctValues, (std::set<double>{-3, -2, -1, 0, 1, 2}));

  // A half rounds up to 1 often enough to test that the upper bound is excluded.
  const BufferView halves = parseView(findType("half"), "random:20000");
  for (std::uint64_t i = 0; i < halves.size(); ++i)
    ASSERT_TRUE(halves[i].real() >= 0 && halves[i].real() < 1) << i;

  EXPECT_NE(formatValues(parseView(findType("int"), "random:4", 1)), parseAndFormat("int", "random:4"));
  // Users' test files depend on these values. They are the first outputs of SplitMix64 from 0, scaled.
  EXPECT_EQ(parseAndFormat("int", "random:3"), "88 43 2");
}

TEST(Values, StructsTakeFieldsByNameOrInOrder) {
  EXPECT_EQ(parseAndFormat(kEntry, "{at={z=3, x=1}, .tag=7}"), "7 1 0 3");
  EXPECT_EQ(parseAndFormat(kEntry, "{1, {2,3,4}}, {at=5}"), "1 2 3 4 0 5 5 5");
  EXPECT_EQ(parseAndFormat(kEntry, "fill:2:{tag=9}"), "9 0 0 0 9 0 0 0");
  EXPECT_EQ(parseAndFormat(kEntry, "1,2,3,4"), "1 2 3 4");
  EXPECT_EQ(parseAndFormat(kEntry, "{tga=1}"), "'Entry' has no field 'tga'; the choices are 'tag' and 'at'");
  EXPECT_THAT(parseAndFormat(kEntry, "{1,2,3}"), HasSubstr("more initializers"));
  EXPECT_THAT(parseAndFormat(kEntry, std::string(100'000, '{')), HasSubstr("brackets do not match"));
}

TEST(Tables, AcceptCommonSeparatorsHeadersAndLineEndings) {
  for (const char* text :
       {"1,2.5\n3,4\n", "\uFEFF1,2.5\r\n3,4\r\n", "1,2.5\r3,4", "x,y\n\n1, 2.5,\n,\n3,4,\n",
        "Run 7\nx;y\n1;2.5\n3;4", "\"1\",\"2.5\"\n\"3\",\"4\"", "# made today\n1\t2.5\n3\t4", "1 2.5 3\n4",
        "sep=;\n1;2.5\n3;4", "The first run\n1,2.5\n3,4"})
    EXPECT_EQ(parseFile("a b.CSV", text), "1 2.5 3 4") << text;
  EXPECT_EQ(parseFile("a.txt", "1\n 2.5   3 # why\n4"), "1 2.5 3 4");
}

TEST(Tables, AmbiguousInputIsRejectedWithLineNumber) {
  EXPECT_THAT(parseFile("a.csv", "1;2\n3;4,5\n"), HasSubstr("a.csv:2: '4,5' has a comma"));
  EXPECT_THAT(parseFile("a.csv", "x\n1,5\n2,5\n"), HasSubstr("a.csv:2: the header has 1 cells"));
  EXPECT_THAT(parseFile("a.csv", "1,,3\n"), HasSubstr("a.csv:1: a cell is empty"));
  EXPECT_THAT(parseFile("a.csv", "1\n\"\"\n3\n"), HasSubstr("a.csv:2: a cell is empty"));
  EXPECT_THAT(parseFile("a.csv", "x,y,z\n1,2,\n4,5,\n"), HasSubstr("is there an empty column?"));
  EXPECT_THAT(parseFile("a.csv", "Results\n1,2\n"), HasSubstr("If the header is a title"));
  EXPECT_THAT(parseFile("a.csv", "1,2\n3\n4,5\n"), HasSubstr("rows differ in length"));
  EXPECT_THAT(parseFile("a.csv", ",x\n0,5\n1,6\n"), HasSubstr("index column"));
  EXPECT_THAT(parseFile("a.csv", "1\n#N/A\n"), HasSubstr("a.csv:2: '#N/A' is not a number"));
  EXPECT_THAT(parseFile("a.csv", std::string("\xFF\xFE"
                                             "1\0",
                                             4)),
              HasSubstr("UTF-16"));
  for (const std::string first : {"N/A", "#DIV/0!", "−3", "$5", "about 1.5", "１"})
    EXPECT_THAT(parseFile("a.csv", first + "\n2\n"), HasSubstr("a.csv:")) << first;
  EXPECT_THAT(parseFile("a.csv", "x,y\n"), HasSubstr("no numbers"));
  EXPECT_THAT(parseFile("a.bin", "12345"), HasSubstr("it has 5 bytes, and each 'float' takes 4"));
}

TEST(Tables, TextWithUnknownExtensionIsNotReadAsRawBytes) {
  EXPECT_THAT(parseFile("a.dat", "1 2 3 4\n"), HasSubstr("it looks like text: name it .txt or .csv"));
  EXPECT_EQ(parseFile("a.dat", "1 2\n", "uchar"), "49 32 50 10");
  EXPECT_EQ(parseFile("a.raw", "1 2\n", "ushort"), "8241 2610");
}

TEST(Npy, ValuesAreIndependentOfTypeEndiannessVersionAndOrder) {
  for (const char* name :
       {"float32.npy", "big-endian-int16.npy", "fortran-float64.npy", "version-3-uint8.npy"})
    for (const char* type : {"float", "int3", "half"})
      EXPECT_EQ(parseAndFormat(type, "@" + getSamplePath(name)), "0 1 2 3 4 5") << name << " as " << type;
}

TEST(Npy, ConversionErrorNamesTypeOrIndex) {
  EXPECT_THAT(parseAndFormat("int", "@" + getSamplePath("strings.npy")), HasSubstr("'<U1'"));
  EXPECT_EQ(parseAndFormat("int", "@" + getSamplePath("records.npy")), "0 0 0 0");
  EXPECT_THAT(parseFile("a.npy", readFile(getSamplePath("float32.npy")).substr(0, 140)),
              HasSubstr("declares 24 bytes of data, but 12"));
  EXPECT_THAT(parseFile("a.npy", encodeArrayFile("a.npy", parseView(findType("float"), "1,2.5")), "int"),
              HasSubstr("at index 1: '2.5' is not an integer"));
}

TEST(ArrayFiles, RoundTripInEveryFormat) {
  for (const char* name : {"a.npy", "a.csv", "a.tsv", "a.txt", "a.raw"})
    for (const char* type : {"float3", "long", "half2"}) {
      const BufferView buffer = parseView(findType(type), "random:5:-900:900");
      EXPECT_EQ(parseFile(name, encodeArrayFile(name, buffer), type), formatValues(buffer))
          << name << " of " << type;
    }
}

BufferView makeImageView(const ImageArgument& image) {
  const auto bytes = image.pixels.memory->getBytes();
  BufferView buffer =
      BufferView::fromBytes("i", getPixelType(image.layout.format), {bytes.begin(), bytes.end()});
  buffer.image = std::make_shared<const ImageLayout>(image.layout);
  return buffer;
}

TEST(Images, RoundTripThroughPngAndNpy) {
  const TempWorkspace workspace;
  const auto parseImageView = [&](const std::string& value) {
    return makeImageView(parseImage(value, ImageShape::Image2D, {workspace.getPath()}));
  };
  const BufferView original = parseImageView("image:3x2:bgra-unorm_int8:range");
  workspace.writeFile("a.png", encodeArrayFile("a.png", original));
  workspace.writeFile("a.npy", encodeArrayFile("a.npy", original));
  EXPECT_EQ(formatValues(parseImageView("image:bgra-unorm_int8:@a.png")), formatValues(original));
  EXPECT_EQ(formatValues(parseImageView("image:r-unsigned_int16:@a.png")), "2 6 10 14 18 22");
  EXPECT_EQ(parseImageView("@a.png").type->name, "rgba-unorm_int8");
  EXPECT_EQ(parseImageView("@a.npy").image->width, 3U);
  EXPECT_EQ(formatValues(parseImageView("@a.npy")), formatValues(original));

  workspace.writeFile("cut.png", workspace.readFile("a.png").substr(0, 50));
  EXPECT_THAT(getInputErrorMessage([&] { parseImageView("@cut.png"); }), HasSubstr("not a usable PNG"));
  EXPECT_THAT(getInputErrorMessage([&] { parseImageView("image:2x2:rgba-flaot"); }),
              HasSubstr("did you mean 'rgba-float'"));
  EXPECT_THAT(getInputErrorMessage([&] { parseImageView("image:2x2:r-float:1,2,3"); }),
              HasSubstr("has 4 pixels"));
  EXPECT_THAT(getInputErrorMessage([&] { parseImageView("image:999999x999999"); }), HasSubstr("limit"));
}

TEST(Images, SixteenBitChannelsRoundTripThroughPngForAnyAlpha) {
  const TempWorkspace workspace;
  for (const std::string format : {"rgba-unorm_int16", "r-unorm_int16", "rgba-unsigned_int16"}) {
    const auto parseImageView = [&](const std::string& contents) {
      return makeImageView(
          parseImage("image:2x2:" + format + ":" + contents, ImageShape::Image2D, {workspace.getPath()}));
    };
    const BufferView original = parseImageView("range:1:4099");
    workspace.writeFile("deep.png", encodeArrayFile("deep.png", original));
    EXPECT_EQ(formatValues(parseImageView("@deep.png")), formatValues(original));
  }
  EXPECT_EQ(makeImageView(parseImage("@deep.png", ImageShape::Image2D, {workspace.getPath()})).type->name,
            "rgba-unorm_int16");
}

TEST(Samplers, AcceptKeywordsInAnyOrder) {
  EXPECT_EQ(parseSampler("normalized,mirrored-repeat,linear").toBits(), 0x29U);
  EXPECT_EQ(parseSampler("clamp").toBits(), 0x14U);
  EXPECT_THAT(getInputErrorMessage([] { parseSampler("repeat"); }), HasSubstr("normalized"));
}

} // namespace
} // namespace clsim
