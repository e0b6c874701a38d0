// Tests of the member paths, components and padding of a DataType.

#include "core/data_type.hpp"

#include <algorithm>

#include <gtest/gtest.h>

namespace clsim {
namespace {

TypeRef makeEntryType() {
  return std::make_shared<DataType>(DataType{
      .kind = DataType::Kind::Struct,
      .name = "Entry",
      .size = 32,
      .fields = {{"tag", 0, makeScalarType(Scalar::Int)}, {"at", 16, makeVectorType(Scalar::Float, 3)}}});
}

TEST(DataType, MemberPathIsSmallestMemberContainingAccess) {
  const TypeRef grid = makeArrayType(makeArrayType(makeEntryType(), 3), 2);
  EXPECT_EQ(grid->name, "Entry[2][3]");
  EXPECT_EQ(getMemberPath(*grid, 4 * 32 + 20, 4), "[1][1].at.y");
  EXPECT_EQ(getMemberPath(*grid, 16, 12), "[0][0].at");
  EXPECT_EQ(getMemberPath(*grid, 32, 32), "[0][1]");
}

TEST(DataType, MemberPathSupportsNegativeIndex) {
  EXPECT_EQ(getMemberPath(*makeArrayType(makeScalarType(Scalar::Int), 4), -4, 4), "[-1]");
}

TEST(DataType, ComponentsExcludePadding) {
  const std::vector<Component> components = getComponents(*makeEntryType());
  ASSERT_EQ(components.size(), 4U);
  EXPECT_EQ(components[3].path, ".at.z");
  const std::vector<bool> padding = computePaddingMask(*makeEntryType());
  EXPECT_EQ(std::ranges::count(padding, true), 16);
  EXPECT_TRUE(padding[4] && padding[28] && !padding[27]);
}

} // namespace
} // namespace clsim
