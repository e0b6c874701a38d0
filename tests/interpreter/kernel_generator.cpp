#include "tests/interpreter/kernel_generator.hpp"

#include "tests/interpreter/expression_generator.hpp"

#include <fmt/core.h>

#include <memory>
#include <span>

namespace clsim {
namespace {

using Kind = DataType::Kind;

constexpr unsigned kExpressionDepth = 2;
constexpr ValueType kUInt{Scalar::UInt};
constexpr ValueType kULong{Scalar::ULong};

/// The control-flow context of a statement.
struct Context {
  unsigned depth = 0;        ///< The remaining nesting depth.
  bool isConvergent = false; ///< Whether control flow is uniform, so that barriers are allowed.
  bool isInLoop = false;     ///< Whether `break` and `continue` are allowed.
  std::string exitStatement; ///< A `goto` or `return` statement, or empty if neither is allowed.

  [[nodiscard]] Context makeDivergent() const { return {depth - 1, false, isInLoop, exitStatement}; }
};

class KernelGenerator {
public:
  explicit KernelGenerator(std::uint64_t seed) : seed_(seed), random_(seed), expressions_(random_) {
    expressions_.prefersLiterals = seed % 8 == 7;
  }

  std::string generateSource() {
    for (unsigned count = 0; count < 2; ++count) {
      addUnion();
      addStruct();
    }
    for (std::uint64_t count = random_.drawBelow(3); count > 0; --count)
      addHelper();
    addKernel();
    return text_;
  }

private:
  std::string makeUniqueName(std::string_view stem) {
    return fmt::format("{}{}_{}", stem, seed_, nameCount_++);
  }
  void emitLine(std::string_view pattern, ValueType type = kUInt) {
    text_ += expressions_.expandPattern(pattern, type, kExpressionDepth) + "\n";
  }

  TypeRef chooseValueType() {
    const ValueType type = expressions_.chooseIntegerType();
    return type.laneCount == 1 ? makeScalarType(type.scalar) : makeVectorType(type.scalar, type.laneCount);
  }

  TypeRef chooseType() {
    const TypeRef type =
        !records_.empty() && random_.drawBelow(4) == 0 ? expressions_.chooseOne(records_) : chooseValueType();
    return type->count <= 4 && random_.drawBelow(4) == 0 ? makeArrayType(type, 2 + random_.drawBelow(2))
                                                         : type;
  }

  static std::string formatDeclaration(const DataType& type, const std::string& name) {
    if (type.kind == Kind::Array)
      return fmt::format("{} {}[{}]", type.element->name, name, type.count);
    return type.name + " " + name;
  }

  void addRecord(Kind kind, const std::vector<TypeRef>& members) {
    DataType record{.kind = kind, .name = makeUniqueName("Record")};
    text_ += kind == Kind::Union ? "typedef union {" : "typedef struct {";
    for (const TypeRef& member : members) {
      record.fields.push_back({.name = fmt::format("m{}", record.fields.size()), .type = member});
      text_ += " " + formatDeclaration(*member, record.fields.back().name) + ";";
    }
    emitLine(" } " + record.name + ";");
    records_.push_back(std::make_shared<DataType>(record));
  }

  /// Declares a union whose members all have the same size, so that a store to any member leaves no byte
  /// unspecified.
  void addUnion() {
    constexpr unsigned kBytes = 16;
    std::vector<TypeRef> members;
    for (unsigned count = 0; count < 3; ++count) {
      const Scalar scalar = expressions_.chooseIntegerType().scalar;
      const unsigned length = kBytes / getScalarInfo(scalar).bytes;
      members.push_back(random_.drawBelow(2) == 0 ? makeVectorType(scalar, length)
                                                  : makeArrayType(makeScalarType(scalar), length));
    }
    addRecord(Kind::Union, members);
  }

  void addStruct() {
    std::vector<TypeRef> members(2 + random_.drawBelow(2));
    for (TypeRef& member : members)
      member = chooseType();
    addRecord(Kind::Struct, members);
  }

  void declareVariable(const TypeRef& type) {
    const std::string name = makeUniqueName("v");
    emitLine(formatDeclaration(*type, name) + " = " + expressions_.makeInitializer(*type, 1) + ";");
    expressions_.variables.push_back({name, type});
  }

  void addHelper() {
    HelperFunction helper{
        makeUniqueName("helper"), chooseValueType(), {chooseValueType(), expressions_.chooseOne(records_)}};
    expressions_.variables = {{"first", helper.parameters[0]}, {"second", helper.parameters[1]}};
    emitLine(fmt::format("{} {}({} first, {} second) {{", helper.result->name, helper.name,
                         helper.parameters[0]->name, helper.parameters[1]->name));
    emitLine("int fuel = 6;");
    const std::string exitStatement =
        expressions_.expandPattern("return $t;", toValueType(*helper.result), 1);
    emitStatements({.depth = 1, .exitStatement = exitStatement}, 2);
    emitLine("return $t;\n}", toValueType(*helper.result));
    expressions_.helpers.push_back(helper);
  }

  void addKernel() {
    emitLine("kernel void " + getGeneratedKernelName(seed_) +
             "(global const ulong* in, global ulong* out) {");
    emitLine(fmt::format(
        "local ulong shared[{0}]; local uint total; const uint id = get_local_id(0);\n"
        "const ulong uniform = in[get_group_id(0) + {1}]; int fuel = 12;\n"
        "ulong input = in[get_global_id(0)]; uint4 more = vload4(id, (global const uint*)in + 1);",
        kGeneratedGroupSize, kGeneratedItemCount));
    expressions_.variables = {{"input", makeScalarType(Scalar::ULong)},
                              {"more", makeVectorType(Scalar::UInt, 4)}};
    for (unsigned count = 0; count < 4; ++count)
      declareVariable(chooseType());
    emitStatements({.depth = 2, .isConvergent = true}, 5);
    emitLine("ulong hash = 0;");
    for (const Lvalue& variable : expressions_.variables)
      emitHash(variable.text, *variable.type);
    emitLine("out[get_global_id(0)] = hash;\n}");
  }

  void emitHash(const std::string& lvalue, const DataType& type) {
    if (type.kind == Kind::Array) {
      const std::string index = makeUniqueName("i");
      emitLine(fmt::format("for (int {0} = 0; {0} < {1}; ++{0}) {{", index, type.count));
      emitHash(lvalue + "[" + index + "]", *type.element);
      emitLine("}");
    } else if (!type.fields.empty()) {
      for (const DataType::Field& field :
           std::span(type.fields).first(type.kind == Kind::Union ? 1 : type.fields.size()))
        emitHash(lvalue + "." + field.name, *field.type);
    } else {
      for (std::uint64_t lane = 0; lane < type.count; ++lane)
        emitLine("hash = hash * 1000003 + " + lvalue + (type.count == 1 ? "" : formatLaneSelector(lane)) +
                 ";");
    }
  }

  void emitStatements(const Context& context, unsigned count) {
    while (count-- > 0)
      emitStatement(context);
  }

  /// Emits statements in a new scope, so that no jump bypasses an initialization.
  void emitBlock(const Context& context) {
    const std::size_t outerVariableCount = expressions_.variables.size();
    emitLine("{");
    if (random_.drawBelow(4) == 0)
      declareVariable(chooseType());
    emitStatements(context, 1 + static_cast<unsigned>(random_.drawBelow(2)));
    emitLine("}");
    expressions_.variables.resize(outerVariableCount);
  }

  void emitStatement(const Context& context) {
    const std::uint64_t choice = random_.drawBelow(context.depth == 0 ? 8 : 16);
    if (choice < 3 && context.isConvergent)
      emitLocalExchange();
    else if (choice == 0 && (context.isInLoop || !context.exitStatement.empty()))
      emitEarlyExit(context);
    else if (choice == 3)
      emitPointerAssignment();
    else if (choice < 8)
      emitAssignment();
    else if (choice < 10)
      emitIf(context);
    else if (choice < 13)
      emitLoop(context);
    else if (choice == 13)
      emitSwitch(context);
    else
      emitIrreducibleLoop(context);
  }

  void emitAssignment() {
    const Lvalue lvalue = expressions_.chooseLvalue(1);
    constexpr std::string_view kAssignments[] = {" = $t;", " = $t;", " ^= $t;", " >>= 1;"};
    // Narrow scalars are promoted to int, where their sums cannot overflow.
    const ScalarInfo& scalar = getScalarInfo(lvalue.type->scalar);
    const bool canWrap = !scalar.isSigned || (scalar.bytes < 4 && lvalue.type->count == 1);
    constexpr std::string_view kWrapping[] = {" += $t;", " -= $t;", "++;"};
    const bool shouldWrap = canWrap && random_.drawBelow(2) == 0;
    emitLine(lvalue.text + std::string(shouldWrap ? expressions_.chooseOne(kWrapping)
                                                  : expressions_.chooseOne(kAssignments)),
             toValueType(*lvalue.type));
  }

  /// Assigns through a pointer to either a variable or its copy, then conditionally copies the value back.
  void emitPointerAssignment() {
    const Lvalue variable = expressions_.chooseOne(expressions_.variables);
    if (variable.type->kind == Kind::Array)
      return emitAssignment();
    const std::string copy = makeUniqueName("copy");
    const std::string pointer = makeUniqueName("p");
    emitLine(fmt::format("{{ {0} {1} = {2}; {0}* {3} = $c ? &{1} : &{2};", variable.type->name, copy,
                         variable.text, pointer));
    const std::vector<Lvalue> savedVariables = expressions_.variables;
    expressions_.variables = {{"(*" + pointer + ")", variable.type}, savedVariables.front()};
    emitAssignment();
    expressions_.variables = savedVariables;
    emitLine(fmt::format("if ($c) {} = {}; }}", variable.text, copy));
  }

  void emitLocalExchange() {
    const std::string barrier = "barrier(CLK_LOCAL_MEM_FENCE);";
    if (random_.drawBelow(3) == 0) {
      constexpr std::string_view kCommutative[] = {"add", "xor", "max"};
      emitLine("if (id == 0) total = $t; " + barrier);
      emitLine(fmt::format("atomic_{}(&total, $t); {}", expressions_.chooseOne(kCommutative), barrier));
      emitLine("more.x ^= total; " + barrier);
    } else {
      emitLine("shared[id] = $t; " + barrier, kULong);
      emitLine(fmt::format("input += shared[$t % {}]; {}", kGeneratedGroupSize, barrier));
    }
  }

  void emitEarlyExit(const Context& context) {
    if (context.isInLoop && (context.exitStatement.empty() || random_.drawBelow(3) != 0))
      emitLine(random_.drawBelow(2) == 0 ? "if ($c) break;" : "if ($c) continue;");
    else
      emitLine("if ($c) " + context.exitStatement);
  }

  void emitIf(const Context& context) {
    const bool isUniform = context.isConvergent && random_.drawBelow(3) == 0;
    const Context inner = isUniform ? Context{context.depth - 1, true} : context.makeDivergent();
    emitLine(isUniform ? fmt::format("if (uniform >> {} & 1)", random_.drawBelow(64)) : "if ($c)");
    emitBlock(inner);
    if (random_.drawBelow(2) == 0) {
      emitLine("else");
      emitBlock(inner);
    }
  }

  void emitLoop(const Context& context) {
    if (context.isConvergent && random_.drawBelow(2) == 0) {
      emitLine(fmt::format("for (uint {0} = 0; {0} < (uniform >> {1} & 3); ++{0})", makeUniqueName("i"),
                           random_.drawBelow(62)));
      return emitBlock({context.depth - 1, true});
    }
    Context inner = context.makeDivergent();
    inner.isInLoop = true;
    switch (random_.drawBelow(3)) {
    case 0:
      emitLine(fmt::format("for (uint {0} = $t % 4; {0} > 0; --{0})", makeUniqueName("i")));
      return emitBlock(inner);
    case 1:
      emitLine("while ($c && fuel-- > 0)");
      return emitBlock(inner);
    default:
      emitLine("do");
      emitBlock(inner);
      emitLine("while (fuel-- > 0 && $c);");
    }
  }

  void emitSwitch(const Context& context) {
    emitLine("switch ($t % 5) {");
    for (const std::string_view label : {"case 3:", "case 0: case 4:", "default:"}) {
      emitLine(label);
      emitBlock(context.makeDivergent());
      emitLine(random_.drawBelow(3) == 0 ? "" : "break;");
    }
    emitLine("}");
  }

  /// Emits a loop with two entries, which no structured loop can express, and an exit label.
  void emitIrreducibleLoop(const Context& context) {
    const std::string top = makeUniqueName("top");
    const std::string middle = makeUniqueName("middle");
    const std::string end = makeUniqueName("end");
    Context inner = context.makeDivergent();
    inner.exitStatement = "goto " + end + ";";
    emitLine(fmt::format(
        "bool {0} = $c;\n#ifndef SINGLE_ENTRY_LOOPS\nif ({0}) {{ {0} = false; goto {1}; }}\n#endif\n"
        "{2}: if ({0}) {0} = false; else",
        makeUniqueName("skip"), middle, top));
    emitBlock(inner);
    emitLine(middle + ":");
    emitBlock(inner);
    emitLine(
        fmt::format("if (fuel-- > 0 && $c) goto {};\n{}:;", random_.drawBelow(4) == 0 ? middle : top, end));
  }

  std::uint64_t seed_;
  Random random_;
  ExpressionGenerator expressions_;
  std::vector<TypeRef> records_;
  std::string text_ = "#pragma OPENCL FP_CONTRACT OFF\n";
  unsigned nameCount_ = 0;
};

} // namespace

std::string getGeneratedKernelName(std::uint64_t seed) {
  return "generated" + std::to_string(seed);
}

std::string generateKernel(std::uint64_t seed) {
  return KernelGenerator(seed).generateSource();
}

} // namespace clsim
