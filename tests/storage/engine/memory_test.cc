// How the cache and the memtables share the budget.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>

#include "common/base/huge_page.h"
#include "common/base/huge_page_supply.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/manual_executor.h"
#include "support/random.h"
#include "support/simulated_machine.h"

namespace widetable::test {
namespace {

TEST(MemoryLoanTest, TheCacheHasWhatTheMemtablesDoNotUse) {
  constexpr std::size_t kBudget = 32 << 20;
  constexpr std::size_t kShareOfCache = kBudget * 7 / 10;
  constexpr int kRows = 800;
  SimulatedMachine machine{internal::Environment()};
  const Database database = Must(machine.Open({.memory_budget = kBudget}));
  const Table table =
      Must(database.CreateTable("t", {.families = {{"f", GcRule::MaxVersions(1)}}}));
  const std::string value = Random(1).Bytes(50'000);
  const auto write_all = [&] {
    for (int row = 0; row < kRows; ++row) {
      Must(table.Apply(NumberedKey(row), Mutation().Set("f", "q", value)));
      const Statistics now = Must(database.GetStatistics());
      ASSERT_LE(now.cache_bytes + now.memtable_bytes, kBudget);
    }
    Must(database.Flush());
    Must(database.WaitForCompaction());
  };
  const auto fill_cache = [&] {
    for (int row = 0; row < kRows; ++row)
      EXPECT_EQ(Must(table.ReadRow(NumberedKey(row))).Find("f", "q"), value);
    return Must(database.GetStatistics()).cache_bytes;
  };
  write_all();
  EXPECT_LT(fill_cache(), kShareOfCache);

  for (int minute = 0; minute < 3; ++minute) {
    machine.clock().Advance(std::chrono::minutes(1));
    machine.executor().RunUntilIdle();
  }
  EXPECT_GT(fill_cache(), kBudget * 8 / 10);
  write_all();
  EXPECT_LT(fill_cache(), kShareOfCache);
}

TEST(HugePageSupplyTest, KeepsAFewPagesReadyOnceManyWereTaken) {
  internal::HugePageSupply supply(3);
  supply.Start(std::make_shared<ManualExecutor>());
  EXPECT_FALSE(supply.Refill());
  std::set<void*> pages;
  int prepared = 0;
  for (int page = 0; page < 20; ++page) {
    EXPECT_TRUE(pages.insert(supply.Take()).second);
    while (supply.Refill()) ++prepared;
  }
  EXPECT_GT(prepared, 10);
  EXPECT_LE(prepared, 20);
  supply.Stop();
  EXPECT_FALSE(supply.Refill());
  for (void* page : pages) internal::FreeHugePage(page);
}

}  // namespace
}  // namespace widetable::test
