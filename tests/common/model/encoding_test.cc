#include "widetable/encoding.h"

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>

#include "support/status_matchers.h"

namespace widetable::test {
namespace {

using namespace std::string_literals;

TEST(EncodingTest, IntegersAreBigEndianTwosComplement) {
  EXPECT_EQ(EncodeInt64(0x0102030405060708), "\1\2\3\4\5\6\7\10");
  EXPECT_EQ(EncodeInt64(-2), "\xff\xff\xff\xff\xff\xff\xff\xfe");
  using Limits = std::numeric_limits<std::int64_t>;
  for (const std::int64_t number : {Limits::min(), std::int64_t{128}, Limits::max()}) {
    EXPECT_EQ(Must(DecodeInt64(EncodeInt64(number))), number);
  }
}

TEST(EncodingTest, DoublesAreBigEndianAndKeepEveryBit) {
  EXPECT_EQ(EncodeDouble(-1.5), "\xbf\xf8\0\0\0\0\0\0"s);
  using Limits = std::numeric_limits<double>;
  for (const double number : {0.1, Limits::denorm_min(), Limits::infinity()}) {
    EXPECT_EQ(Must(DecodeDouble(EncodeDouble(number))), number);
  }
  EXPECT_TRUE(std::signbit(Must(DecodeDouble(EncodeDouble(-0.0)))));
  EXPECT_TRUE(std::isnan(Must(DecodeDouble(EncodeDouble(Limits::quiet_NaN())))));
}

TEST(EncodingTest, OnlyEightBytesDecode) {
  for (const char* bytes : {"", "1", "1234567", "123456789"}) {
    EXPECT_STATUS(DecodeInt64(bytes), kInvalidArgument, "8");
    EXPECT_STATUS(DecodeDouble(bytes), kInvalidArgument, "8");
  }
}

}  // namespace
}  // namespace widetable::test
