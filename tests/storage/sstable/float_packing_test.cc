#include "storage/sstable/float_packing.h"

#include <cstddef>
#include <limits>
#include <optional>
#include <string>

#include "common/base/coding.h"
#include "gtest/gtest.h"
#include "support/random.h"

namespace widetable::test {
namespace {

std::optional<std::string> Packed(const std::string& bytes) {
  std::string packed(bytes.size(), '\0');
  const std::optional<std::size_t> size = internal::PackFloats(bytes, packed);
  if (!size) return std::nullopt;
  packed.resize(*size);
  std::string unpacked(bytes.size(), '\0');
  EXPECT_TRUE(internal::UnpackFloats(packed, unpacked));
  EXPECT_EQ(unpacked, bytes);
  return packed;
}

TEST(FloatPackingTest, SavesAnEighthAtAnyLengthAndMagnitude) {
  Random random(1);
  for (const float magnitude : {1e-37F, 0.03F, 1.0F, 3e38F}) {
    for (std::size_t count = 256; count < 300; ++count) {
      const std::string bytes = random.Floats(count, magnitude);
      EXPECT_LE(Packed(bytes).value_or(bytes).size(), bytes.size() - count / 32 * 16 + 10);
    }
  }
}

TEST(FloatPackingTest, KeepsEveryBitOfOddNumbers) {
  using Limits = std::numeric_limits<float>;
  Random random(2);
  int packed = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = random.Floats(1 + random.Below(400));
    for (std::size_t odd = random.Below(12); odd > 0; --odd) {
      const float number = random.Pick({0.0F, -0.0F, 1e-9F, -1e-20F, Limits::denorm_min()});
      internal::StoreFixed(&bytes[4 * random.Below(bytes.size() / 4)], number);
    }
    if (random.OneIn(10)) {
      internal::StoreFixed(&bytes[bytes.size() - 4],
                           random.Pick({Limits::infinity(), Limits::quiet_NaN()}));
    }
    packed += Packed(bytes) ? 1 : 0;
  }
  EXPECT_GT(packed, 1000);
}

TEST(FloatPackingTest, DeclinesOtherBytes) {
  Random random(3);
  EXPECT_EQ(Packed(random.Bytes(4096)), std::nullopt);
  EXPECT_EQ(Packed(random.Floats(32) + random.Bytes(4096)), std::nullopt);
  EXPECT_EQ(Packed(random.Floats(1000) + "x"), std::nullopt);
  EXPECT_EQ(Packed(""), std::nullopt);
}

TEST(FloatPackingTest, RefusesMalformedInput) {
  const std::string bytes = Random(4).Floats(64);
  const std::string packed = Packed(bytes).value_or("");
  std::string output(bytes.size(), '\0');
  EXPECT_TRUE(internal::UnpackFloats(packed + "\x3f" + "x", output));
  EXPECT_FALSE(internal::UnpackFloats(packed + "\x40" + "x", output));
  EXPECT_FALSE(internal::UnpackFloats(packed + "\x3f", output));
  EXPECT_FALSE(internal::UnpackFloats(packed.substr(0, 100), output));
  EXPECT_FALSE(internal::UnpackFloats(packed, {}));
}

}  // namespace
}  // namespace widetable::test
