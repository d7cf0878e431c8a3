#include "common/model/plain_packer.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/model/access.h"
#include "common/model/fragment.h"
#include "common/model/mutation_packer.h"
#include "common/model/operation.h"
#include "common/model/table_rules.h"
#include "common/model/time.h"
#include "gtest/gtest.h"
#include "support/random.h"
#include "widetable/mutation.h"

namespace widetable::internal {
namespace {

// Mostly what a PlainPacker takes, with sizes on both sides of its limits.
Mutation RandomMutation(test::Random& random, const std::string& long_family) {
  const auto rarely = [&random] { return random.OneIn(150); };
  const auto draw_time = [&]() -> std::optional<Timestamp> {
    if (random.OneIn(2)) return std::nullopt;
    return FromMicros(random.Pick<int64_t>({0, 1000, 5000, 5000, 5001, -1000}));
  };
  const std::optional<Timestamp> usual_time = draw_time();
  const size_t most_bytes = random.Pick({3, 20, 70, 1200});
  Mutation mutation;
  for (size_t left = 1 + random.Below(random.Pick({3, 12, 70})); left > 0; --left) {
    const std::string family =
        rarely() ? random.Pick({"sum", "unknown"}) : random.Pick({"a", "b", long_family.c_str()});
    const std::string qualifier = random.Bytes(random.Below(most_bytes));
    const std::string value = random.Bytes(random.Below(most_bytes));
    mutation.Set(family, qualifier, value, rarely() ? draw_time() : usual_time);
    if (rarely()) mutation.DeleteColumn(family, qualifier);
    if (rarely()) mutation.DeleteRow();
  }
  return mutation;
}

TEST(PlainPackerTest, TakesOnlyValidMutationsAndPacksThemAsTheGeneralWayDoes) {
  const std::string long_family(64, 'z');
  const TableRules rules(
      {.families = {{"a"}, {"b"}, {.name = "sum", .aggregation = Aggregation::kSum}, {long_family}},
       .granularity = Granularity::kMilliseconds});
  const Timestamp cell_time = FromMicros(5000);
  test::Random random(1);
  PlainPacker plain_packer;
  MutationPacker packer;
  std::vector<Operation> operations;
  constexpr int kRounds = 5000;
  int taken = 0;
  for (int round = 0; round < kRounds; ++round) {
    const Mutation mutation = RandomMutation(random, long_family);
    const std::optional<PackedMutation> plain =
        plain_packer.Pack(Access::Operations(mutation), rules);
    if (!plain) continue;
    ++taken;
    ASSERT_EQ(ReadOperations(Access::Operations(mutation), rules, operations), absl::OkStatus());
    const PackedMutation expected = packer.Pack(operations, cell_time);
    ASSERT_TRUE(expected.fragment.plain && plain->fragment.plain && !expected.deletes_row);
    ASSERT_EQ(plain->fragment.layout, expected.fragment.layout);
    ASSERT_EQ(plain->fragment.data, expected.fragment.data);
    ASSERT_EQ(plain->takes_commit_time ? cell_time : plain->fragment.base, expected.fragment.base);
  }
  EXPECT_GT(taken, kRounds / 4);
  EXPECT_LT(taken, kRounds * 3 / 4);
}

}  // namespace
}  // namespace widetable::internal
