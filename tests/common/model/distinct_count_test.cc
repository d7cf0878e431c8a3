#include "widetable/distinct_count.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "common/model/hll_sketch.h"
#include "common/model/hll_state.h"
#include "gtest/gtest.h"
#include "support/environments.h"
#include "support/model_sketch.h"
#include "support/random.h"
#include "support/status_matchers.h"

namespace widetable::test {
namespace {

std::string Merged(const std::vector<std::string_view>& sketches) {
  return Must(MergeSketches(sketches));
}

std::string AddedUp(const std::vector<std::int64_t>& inputs) {
  internal::HllSketch sketch;
  for (const std::int64_t input : inputs) sketch.Add(input);
  return std::string(sketch.Serialize());
}

// A sketch of 64-bit integers with these inner fields, in hex.
std::string WithFields(std::string_view hex) {
  return absl::HexStringToBytes(absl::StrFormat("08701000180220088207%02x%s", hex.size() / 2, hex));
}

TEST(SketchTest, TheHashIsZetaSketchs) {
  EXPECT_EQ(internal::HllHash(0), 0x853a22bd6e14a48fU);
  EXPECT_EQ(internal::HllHash(42), 0x583b2b9df8e0eb60U);
  EXPECT_EQ(internal::HllHash(-15), 0x539414f287f11e37U);
}

TEST(SketchTest, TheBytesAreBigQuerys) {
  // What HLL_COUNT.INIT gives for the integers from 1 to 5 at precision 10.
  const std::string theirs =
      absl::HexStringToBytes("08701005180220088207121005180a200f320adf1f9264d31cec14dc03");
  EXPECT_EQ(Must(EstimateDistinctCount(theirs)), 5);
  EXPECT_EQ(SketchOf(InputsFrom(1, 6), {10, 15}), theirs);
  EXPECT_EQ(Merged({AddedUp(InputsFrom(1, 6)), SketchOf({}, {10, 15})}), theirs);

  EXPECT_EQ(Merged({}), WithFields("180f20143200"));
  EXPECT_EQ(Must(EstimateDistinctCount(Merged({}))), 0);
}

TEST(SketchTest, ItIsTheModelsAtEverySize) {
  for (const int count : {0, 1, 2, 100, 1025, 5000, 18'000, 20'000, 100'000}) {
    const std::vector<std::int64_t> inputs = InputsFrom(-count / 2, count - count / 2);
    EXPECT_TRUE(AddedUp(inputs) == SketchOf(inputs)) << count;
  }
}

TEST(SketchTest, ItStopsBeingSparseAtTheSameInputInAnyOrder) {
  const auto is_sparse = [](int count) {
    const std::string sketch = AddedUp(InputsFrom(0, count));
    return Must(internal::ParseHllState(sketch)).sparse();
  };
  int last_sparse = 0;
  for (int step = 1 << 14; step > 0; step /= 2)
    last_sparse += is_sparse(last_sparse + step) ? step : 0;
  ASSERT_NEAR(last_sparse, 18'900, 300);
  // ZetaSketch would keep it sparse too.
  EXPECT_LT(AddedUp(InputsFrom(0, last_sparse)).size(), 24U << 10);

  for (const int count : {last_sparse, last_sparse + 1}) {
    std::vector<std::int64_t> inputs = InputsFrom(0, count);
    const std::string expected = SketchOf(inputs);
    EXPECT_TRUE(AddedUp(inputs) == expected);
    EXPECT_TRUE(Merged({AddedUp(InputsFrom(9000, count)), AddedUp(InputsFrom(0, 12'000))}) ==
                expected);
    std::ranges::reverse(inputs);
    EXPECT_TRUE(AddedUp(inputs) == expected);
    EXPECT_NEAR(static_cast<double>(Must(EstimateDistinctCount(expected))), count, count * 0.015);
  }
}

TEST(SketchTest, AnyGroupingOfAnyPrecisionsGivesTheSketchOfAllInputs) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::vector<std::int64_t> all;
    std::vector<std::string> parts;
    SketchShape lowest;
    for (int i = 0; i < 3; ++i) {
      SketchShape shape = {random.Pick({4, 8, 10, 10, 12, 15, 15, 15, 17})};
      shape.sparse_precision = std::min(shape.precision + random.Pick({0, 1, 5, 5, 12}), 25);
      if (random.OneIn(15)) shape.sparse_precision = 0;
      shape.normal = random.OneIn(15);
      const std::int64_t first = random.Between(0, 300);
      const auto inputs = InputsFrom(first, first + random.Pick({0, 1, 5, 60, 300, 550, 2000}));
      parts.push_back(SketchOf(inputs, shape));
      all.insert(all.end(), inputs.begin(), inputs.end());
      lowest = {std::min(lowest.precision, shape.precision),
                std::min(lowest.sparse_precision, shape.sparse_precision),
                lowest.normal || shape.normal};
    }
    const std::string expected = SketchOf(all, lowest);
    EXPECT_TRUE(Merged({parts[0], parts[1], parts[2]}) == expected);
    EXPECT_TRUE(Merged({parts[2], Merged({parts[1], parts[0]})}) == expected);
    EXPECT_TRUE(Merged({Merged({parts[2], parts[0]}), Merged({parts[1]})}) == expected);
    EXPECT_TRUE(Merged({expected, parts[1], expected}) == expected);
  }
}

// WIDETABLE_SKETCH_TRIALS=1000 gives the figures of docs/data-model.md.
TEST(SketchTest, TheErrorIsUnderOnePercentAtEveryCount) {
  const std::uint64_t trials = NumberFromEnvironment("WIDETABLE_SKETCH_TRIALS").value_or(30);
  const std::vector<std::int64_t> counts = {
      1, 10, 100, 1000, 10'000, 18'000, 20'000, 50'000, 100'000, 200'000, 1'000'000, 10'000'000};
  std::vector<std::vector<double>> errors(counts.size());
  for (std::uint64_t trial = 0; trial < trials; ++trial) {
    internal::HllSketch sketch;
    const auto first = static_cast<std::int64_t>(trial << 32);
    std::int64_t added = 0;
    // The last count takes nine tenths of the time.
    const std::size_t reached = counts.size() - (trials < 100 && trial >= 3 ? 1 : 0);
    for (std::size_t i = 0; i < reached; ++i) {
      for (; added < counts[i]; ++added) sketch.Add(first + added);
      errors[i].push_back(static_cast<double>(sketch.Estimate() - added) /
                          static_cast<double>(added));
    }
  }
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const auto samples = static_cast<double>(errors[i].size());
    double bias = 0;
    double variance = 0;
    for (const double error : errors[i]) {
      bias += error / samples;
      variance += error * error / samples;
    }
    absl::PrintF("%8d inputs: standard error %.3f%%, bias %+.3f%%\n", counts[i],
                 100 * std::sqrt(variance), 100 * bias);
    EXPECT_LT(std::sqrt(variance), counts[i] <= 18'000 ? 0.002 : 0.01) << counts[i];
    EXPECT_LT(std::abs(bias), 3 * 0.006 / std::sqrt(samples)) << counts[i];
  }
}

TEST(SketchTest, EmptyAndFullRegistersHaveEstimates) {
  EXPECT_EQ(Must(EstimateDistinctCount(SketchOf({}, {.normal = true}))), 0);
  EXPECT_EQ(Must(EstimateDistinctCount(SketchOf({7, 8, 9}, {.normal = true}))), 3);
  const std::string full = WithFields("18042a10" + absl::BytesToHexString(std::string(16, 61)));
  EXPECT_EQ(Must(EstimateDistinctCount(full)), std::numeric_limits<std::int64_t>::max());
}

TEST(SketchTest, WhatOtherWritersMayAddIsAccepted) {
  const std::string sketch = SketchOf({1, 2});
  const std::string unknown_fields = absl::HexStringToBytes(
      "2801"
      "310102030405060708"
      "3a0161"
      "4501020304");
  EXPECT_EQ(Merged({unknown_fields + sketch + unknown_fields}), sketch);
  for (const int type : {0, 4}) EXPECT_EQ(Merged({SketchOf({1, 2}, {.value_type = type})}), sketch);
}

TEST(SketchTest, AnythingElseIsRefusedWithItsFault) {
  const std::string sound = SketchOf({1, 2, 3});
  const std::pair<std::string, std::string_view> faults[] = {
      {"", "not an HLL++ sketch"},
      {"some text", "not an HLL++ sketch"},
      {sound + "\x08\x64", "not an HLL++ sketch"},
      {sound + "\x18\x01", "encoding version 1"},
      {SketchOf({1}, {.value_type = 11}), "type 11"},
      {SketchOf({1}, {.value_type = 7}), "type 7"},
      {WithFields("1803"), "precision 3"},
      {WithFields("1819"), "precision 25"},
      {WithFields("180f200e"), "sparse precision 14"},
      {WithFields("180f201a"), "sparse precision 26"},
      {WithFields("18042a0101"), "registers"},
      {WithFields("18042a10" + absl::BytesToHexString(std::string(16, 62))), "registers"},
      {WithFields("1001180f320101"), "entries"},            // It is never sparse.
      {WithFields("1002180f2014320101"), "entries"},        // The count is wrong.
      {WithFields("1001180f2014320181"), "entries"},        // The varint is cut off.
      {WithFields("1001180f2014320120"), "entries"},        // It needs a rank.
      {WithFields("1001180f20143203818040"), "entries"},    // The index has 21 bits.
      {WithFields("1001180f2014320480808001"), "entries"},  // The rank is 0.
      {WithFields("1001180f20143204ae808001"), "entries"},  // The rank is 46.
      {WithFields("1001180f2014320481808002"), "entries"},  // It is above the flag.
  };
  for (const auto& [bytes, fault] : faults) {
    EXPECT_STATUS(EstimateDistinctCount(bytes), kInvalidArgument, fault);
    EXPECT_STATUS(MergeSketches(std::vector<std::string_view>{sound, bytes}), kInvalidArgument,
                  fault);
  }
  EXPECT_OK(EstimateDistinctCount(WithFields("1001180f20143204ad808001")));
  for (std::size_t size = 0; size < sound.size(); ++size)
    EXPECT_STATUS(EstimateDistinctCount(sound.substr(0, size)), kInvalidArgument);
}

}  // namespace
}  // namespace widetable::test
