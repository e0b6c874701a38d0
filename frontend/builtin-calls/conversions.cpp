// Lowers convert_* and the vload and vstore families, whose names encode types, widths and rounding modes in
// the same way.

#include "builtins/wide_integer.hpp"
#include "frontend/builtin-calls/vector_lane.hpp"

#include <algorithm>
#include <array>

namespace clsim {
namespace {

using llvm::StringRef;
using llvm::Value;

struct RoundingInfo {
  Rounding rounding;
  std::string_view suffix;
  std::string_view roundingFunction; ///< The math built-in that rounds to an integer in this mode.
};

constexpr std::array<RoundingInfo, 4> kRoundings = {{
    {Rounding::NearestEven, "_rte", "rint"},
    {Rounding::TowardZero, "_rtz", "trunc"},
    {Rounding::TowardPositive, "_rtp", "ceil"},
    {Rounding::TowardNegative, "_rtn", "floor"},
}};

Rounding consumeRounding(StringRef& name, Rounding defaultRounding) {
  for (const RoundingInfo& row : kRoundings)
    if (name.consume_back(row.suffix))
      return row.rounding;
  return defaultRounding;
}

unsigned consumeLaneCount(StringRef& name) {
  for (const unsigned laneCount : {2U, 3U, 4U, 8U, 16U})
    if (name.consume_back(std::to_string(laneCount)))
      return laneCount;
  return 1;
}

Value* saturateInteger(const VectorLane& lane, Scalar to) {
  const auto getBound = [&](WideInteger value) {
    return lane.ir.getIntN(lane.getBitWidth(), wrapTo(lane.type, value));
  };
  Value* value = lane[0];
  if (getMinValue(to) > getMinValue(lane.type))
    value = lane.ir.CreateBinaryIntrinsic(llvm::Intrinsic::smax, value, getBound(getMinValue(to)));
  if (getMaxValue(to) < getMaxValue(lane.type))
    value = lane.ir.CreateBinaryIntrinsic(lane.isSigned() ? llvm::Intrinsic::smin : llvm::Intrinsic::umin,
                                          value, getBound(getMaxValue(to)));
  return value;
}

Value* convertFloatToInteger(const VectorLane& lane, Scalar to, Rounding rounding, bool saturate) {
  const Scalar from = lane.type == Scalar::Half ? Scalar::Float : lane.type;
  Value* value = convertScalar(lane.ir, lane[0], lane.type, from, rounding);
  if (rounding != Rounding::TowardZero) {
    const std::string_view roundingFunction = kRoundings[static_cast<std::size_t>(rounding)].roundingFunction;
    value = lane.ir.callPure(findMathFunction(roundingFunction, from), value, value->getType());
  }
  if (!saturate)
    lane.ir.checkFitsInteger(value, to);
  return lane.ir.CreateIntrinsic(getScalarInfo(to).isSigned ? llvm::Intrinsic::fptosi_sat
                                                            : llvm::Intrinsic::fptoui_sat,
                                 {lane.resultType, value->getType()}, value);
}

BuiltinLowering findConvertBuiltin(StringRef name) {
  const bool isTargetFloat =
      name.starts_with("half") || name.starts_with("float") || name.starts_with("double");
  const Rounding rounding =
      consumeRounding(name, isTargetFloat ? Rounding::NearestEven : Rounding::TowardZero);
  const bool saturate = name.consume_back("_sat");
  consumeLaneCount(name);
  const auto* target = std::ranges::find(kScalars, std::string_view(name), &ScalarInfo::name);
  if (target == kScalars.end())
    return {};
  return [=, to = target->scalar](BuiltinCall& call) {
    return mapLanes(call, call.resultType, [&](const VectorLane& lane) {
      if (isTargetFloat)
        return convertScalar(lane.ir, lane[0], lane.type, to, rounding);
      if (lane.isFloat())
        return convertFloatToInteger(lane, to, rounding, saturate);
      return lane.ir.CreateIntCast(saturate ? saturateInteger(lane, to) : lane[0], lane.resultType,
                                   lane.isSigned());
    });
  };
}

/// The properties that the name of a vload or vstore encodes. The last two arguments are always an offset and
/// a pointer.
struct VectorAccess {
  unsigned laneCount = 1;
  bool isAligned = false; ///< Aligned to the vector's size, where a 3-vector occupies four lanes.
  Rounding rounding = Rounding::NearestEven;

  /// Returns the number of elements that one unit of the offset argument spans.
  [[nodiscard]] std::uint64_t getStride() const {
    return isAligned ? llvm::PowerOf2Ceil(laneCount) : laneCount;
  }

  [[nodiscard]] llvm::Align getAlignment(Scalar element) const {
    return llvm::Align(getScalarInfo(element).bytes * (isAligned ? getStride() : 1));
  }

  Value* emitAddress(BuiltinCall& call, Scalar element) const {
    Value* offset = call.arguments[call.arguments.size() - 2];
    return call.ir.CreateGEP(
        call.ir.getLlvmType(element), call.arguments.back(),
        call.ir.CreateMul(offset, llvm::ConstantInt::get(offset->getType(), getStride())));
  }
};

Value* lowerVectorLoad(BuiltinCall& call, const VectorAccess& access) {
  const Scalar element = call.parameters.back().shape.scalar;
  llvm::Type* type = call.resultType->getWithNewType(call.ir.getLlvmType(element));
  Value* loaded =
      call.ir.CreateAlignedLoad(type, access.emitAddress(call, element), access.getAlignment(element));
  return type == call.resultType ? loaded : call.ir.CreateFPExt(loaded, call.resultType);
}

Value* lowerVectorStore(BuiltinCall& call, const VectorAccess& access) {
  const Scalar element = call.parameters.back().shape.scalar;
  Value* data = call.arguments.front();
  if (llvm::Type* type = data->getType()->getWithNewType(call.ir.getLlvmType(element));
      type != data->getType())
    data = mapLanes(call, type, [&](const VectorLane& lane) {
      return convertScalar(lane.ir, lane[0], lane.type, element, access.rounding);
    });
  call.ir.CreateAlignedStore(data, access.emitAddress(call, element), access.getAlignment(element));
  return nullptr;
}

BuiltinLowering findVectorAccess(StringRef name, Value* (*lower)(BuiltinCall&, const VectorAccess&)) {
  VectorAccess access;
  access.rounding = consumeRounding(name, Rounding::NearestEven);
  access.laneCount = consumeLaneCount(name);
  access.isAligned = name == "a_half";
  if (!name.empty() && name != "_half" && !access.isAligned)
    return {};
  return [=](BuiltinCall& call) { return lower(call, access); };
}

} // namespace

llvm::Value* convertScalar(IrEmitter& ir, llvm::Value* value, Scalar from, Scalar to, Rounding rounding) {
  llvm::Type* type = ir.getLlvmType(to);
  if (from == to)
    return value;
  const bool isExact = getScalarInfo(from).bytes < getScalarInfo(to).bytes;
  if (to == Scalar::Half || (!isExact && rounding != Rounding::NearestEven))
    return ir.callPure(getConversionFunction(from, to, rounding, false), value, type);
  if (getScalarInfo(from).isFloat)
    return ir.CreateFPCast(value, type);
  return getScalarInfo(from).isSigned ? ir.CreateSIToFP(value, type) : ir.CreateUIToFP(value, type);
}

BuiltinLowering findConversionBuiltin(std::string_view name) {
  StringRef suffix = name;
  if (suffix.consume_front("convert_"))
    return findConvertBuiltin(suffix);
  if (suffix.consume_front("vload"))
    return findVectorAccess(suffix, lowerVectorLoad);
  if (suffix.consume_front("vstore"))
    return findVectorAccess(suffix, lowerVectorStore);
  return {};
}

} // namespace clsim
