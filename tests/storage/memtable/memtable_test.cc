// What readers of a memtable see: of every past commit, and while a writer is at work.
#include "storage/memtable/memtable.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/strings/str_format.h"
#include "common/model/access.h"
#include "common/model/mutation_packer.h"
#include "common/model/operation.h"
#include "common/model/table_rules.h"
#include "gtest/gtest.h"
#include "storage/read/row_fold.h"
#include "storage/read/row_merger.h"
#include "support/fake_clock.h"
#include "support/random.h"
#include "support/status_matchers.h"
#include "widetable/encoding.h"
#include "widetable/mutation.h"

namespace widetable::internal {
namespace {

using test::At;
using test::Must;
using Keys = std::vector<std::string>;

constexpr TableId kTable{2};
constexpr size_t kCapacity = 1 << 20;

class MemtableTest : public testing::Test {
 protected:
  Sequence Begin() {
    memtable_.Begin({After(memtable_.last()), At(1)});
    return memtable_.last();
  }
  Sequence Commit(std::string_view key, const Mutation& mutation, TableId table = kTable) {
    std::vector<Operation> operations;
    Must(ReadOperations(Access::Operations(mutation), rules_, operations));
    const Sequence commit = Begin();
    memtable_.Apply(table, HashedKey(key), packer_.Pack(operations, At(1)));
    return commit;
  }
  Sequence Touch(std::string_view key, TableId table = kTable) {
    return Commit(key, Mutation().Set("f", "q", "v"), table);
  }
  Sequence Drop(const KeyRange& range, TableId table = kTable) {
    const Sequence commit = Begin();
    memtable_.Drop(table, range);
    return commit;
  }

  // The row's cells as "qualifier@time=value " and its tombstones as "-qualifier[oldest,newest] ".
  std::string Read(std::string_view key, Sequence visible = kLastSequence) const {
    ReadContext context;
    RowFold row({.rules = &rules_, .tombstones = Tombstones::kKeep}, context);
    row.Reset(key);
    if (const RowVersion* version = memtable_.Find(kTable, HashedKey(key), visible)) {
      row.Add(*version, memtable_.first());
    }
    std::string text = row.deletes_row() ? "-row " : "";
    for (EntryCursor& entries = row.Open(); entries.valid(); entries.Next()) {
      text += TextOf(entries.entry()) + " ";
    }
    return text;
  }
  static std::string TextOf(const Entry& entry) {
    const EntryKey& key = entry.key;
    if (key.kind == EntryKind::kDeleteFamily) return "-" + std::string(key.family);
    if (key.kind == EntryKind::kDeleteVersions) {
      return absl::StrFormat("-%s[%d,%d]", key.qualifier, Micros(entry.oldest_deleted),
                             Micros(key.time));
    }
    return absl::StrFormat("%s@%d=%s", key.qualifier, Micros(key.time),
                           key.family == "sum" ? std::to_string(Must(DecodeInt64(entry.value)))
                                               : std::string(entry.value));
  }

  Keys Scan(Sequence visible, bool reversed = false) const {
    ReadContext context;
    RowFold row({.rules = &rules_}, context);
    RowMerger rows(reversed, nullptr, context);
    rows.Reset({});
    rows.Add(memtable_, kTable, visible);
    Keys keys;
    while (rows.Next(row)) keys.emplace_back(row.key());
    return keys;
  }

  const TableRules rules_{
      {.families = {{.name = "f"}, {.name = "sum", .aggregation = Aggregation::kSum}}}};
  MutationPacker packer_;
  Memtable memtable_{std::make_shared<ChunkPool>(kCapacity, 1), kCapacity, Sequence{1}};
};

TEST_F(MemtableTest, EveryPastStateOfAHotRowStaysReadable) {
  constexpr uint64_t kCommits = 1000;
  for (uint64_t i = 0; i < kCommits; ++i) Commit("r", Mutation().AddToCell("sum", "n", 1, At(0)));
  EXPECT_EQ(Read("r", Sequence{0}), "");
  for (uint64_t i = 1; i <= kCommits; ++i) {
    ASSERT_EQ(Read("r", Sequence{i}), absl::StrFormat("n@0=%d ", i));
  }
}

// A write copies the path to its cell, so the memory that it takes tells the depth of the tree.
TEST_F(MemtableTest, ARowStaysShallowWhenItsColumnsTakeTurns) {
  constexpr int kWrites = 1 << 14;
  for (const int columns : {1, 2, 7, 64, 1024, kWrites}) {
    const size_t before = memtable_.bytes_used();
    for (int i = 0; i < kWrites; ++i) {
      Commit(std::to_string(columns),
             Mutation().Set("f", absl::StrFormat("%05d", i % columns), "v", At(i)));
    }
    EXPECT_LT((memtable_.bytes_used() - before) / kWrites, 900U) << columns << " columns";
  }
}

TEST_F(MemtableTest, OneWideMutationMakesABalancedTree) {
  constexpr int kColumns = 1 << 14;
  Mutation wide;
  for (int i = 0; i < kColumns; ++i) wide.Set("f", absl::StrFormat("%05d", i), "v");
  Commit("row", wide);
  const size_t before = memtable_.bytes_used();
  for (int i = 0; i < kColumns; ++i) {
    Commit("row", Mutation().Set("f", absl::StrFormat("%05d", i), "w"));
  }
  // Paths of 13 or 14 nodes. Random priorities would give about 17.
  EXPECT_LT((memtable_.bytes_used() - before) / kColumns, 560U);
}

TEST_F(MemtableTest, DeletesRemoveEarlierCellsAndStayForOlderSources) {
  for (const int64_t time : {10, 20, 30, 40}) Commit("r", Mutation().Set("f", "q", "a", At(time)));
  const Sequence ranges = Commit(
      "r",
      Mutation().DeleteColumn("f", "q", {At(5), At(12)}).DeleteColumn("f", "q", {At(28), At(32)}));
  const Sequence bridged =
      Commit("r", Mutation().DeleteColumn("f", "q", {At(11), At(29)}).Set("f", "q", "b", At(20)));
  const Sequence family = Commit("r", Mutation().DeleteFamily("f").Set("f", "p", "c", At(1)));
  Commit("r", Mutation().DeleteRow());
  Commit("r", Mutation().Set("f", "q", "d", At(0)));

  EXPECT_EQ(Read("r", Before(ranges)), "q@40=a q@30=a q@20=a q@10=a ");
  EXPECT_EQ(Read("r", ranges), "-q[28,31] -q[5,11] q@40=a q@20=a ");
  EXPECT_EQ(Read("r", bridged), "-q[5,31] q@40=a q@20=b ");
  EXPECT_EQ(Read("r", family), "-f p@1=c ");
  EXPECT_EQ(Read("r"), "-row q@0=d ");
}

TEST_F(MemtableTest, ACellTakesThePlaceOfAnOlderOneThatItCollects) {
  const auto overwrite = [this](const Mutation& mutation) {
    std::vector<Operation> operations;
    Must(ReadOperations(Access::Operations(mutation), rules_, operations));
    PackedMutation packed = packer_.Pack(operations, At(1));
    packed.collects_older = true;
    const Sequence commit = Begin();
    memtable_.Apply(kTable, HashedKey("r"), packed);
    return commit;
  };
  const Sequence first = overwrite(Mutation().Set("f", "q", "a", At(10)));
  const Sequence second = overwrite(Mutation().Set("f", "q", "b", At(20)));
  const Sequence late = overwrite(Mutation().Set("f", "q", "late", At(15)));
  for (const int64_t time : {30, 40}) overwrite(Mutation().Set("f", "p", "c", At(time)));

  EXPECT_EQ(Read("r", first), "q@10=a ");
  EXPECT_EQ(Read("r", second), "q@20=b ");
  EXPECT_EQ(Read("r", late), "q@20=b q@15=late ");
  EXPECT_EQ(Read("r"), "p@40=c q@20=b q@15=late ");
}

TEST_F(MemtableTest, ADropHidesOnlyEarlierRowsOfItsRangeAndTable) {
  for (const char* key : {"a", "b", "c", "d"}) Touch(key);
  Drop({}, After(kTable));
  const Sequence drop = Drop({"b", "d"});
  const Sequence rewritten = Commit("c", Mutation().Set("f", "new", "v"));

  EXPECT_EQ(Scan(Before(drop)), (Keys{"a", "b", "c", "d"}));
  EXPECT_EQ(Scan(drop), (Keys{"a", "d"}));
  EXPECT_EQ(Scan(rewritten), (Keys{"a", "c", "d"}));
  EXPECT_EQ(Read("c"), "new@1=v ");
}

TEST_F(MemtableTest, KnowsWhetherARowChangedAfterACommit) {
  const Sequence start = Touch("a");
  Touch("b");
  Touch("a", After(kTable));
  const Sequence drop = Drop({"x", "y"});
  EXPECT_TRUE(memtable_.ChangedAfter(kTable, HashedKey("a"), Before(start)));
  EXPECT_FALSE(memtable_.ChangedAfter(kTable, HashedKey("a"), start));
  // The row may be in a file.
  EXPECT_TRUE(memtable_.ChangedAfter(kTable, HashedKey("x1"), start));
  EXPECT_FALSE(memtable_.ChangedAfter(kTable, HashedKey("x1"), drop));
}

TEST_F(MemtableTest, ScansOneTableInOrderBothWaysBetweenWrites) {
  test::Random random(1);
  std::set<std::string> expected;
  for (int round = 0; round < 30; ++round) {
    for (size_t writes = 1 + random.Below(200); writes > 0; --writes) {
      std::string key(1 + random.Below(20), 'k');
      for (char& byte : key) byte = random.OneIn(4) ? random.Pick({'\0', '\x80', '\xff'}) : byte;
      const TableId table = random.Pick({Before(kTable), kTable, After(kTable)});
      Touch(key, table);
      if (table == kTable) expected.insert(key);
    }
    ASSERT_EQ(Scan(kLastSequence), Keys(expected.begin(), expected.end()));
    ASSERT_EQ(Scan(kLastSequence, /*reversed=*/true), Keys(expected.rbegin(), expected.rend()));
  }
}

TEST_F(MemtableTest, ReadersBesideTheWriterSeeExactlyTheCommitsThatTheyName) {
  constexpr uint64_t kRounds = 1500;
  const auto key_of = [](uint64_t round) { return std::to_string(round * 7919 % 10007); };
  std::atomic<uint64_t> rounds = 0;
  // A round is two commits: one adds a row, and the other counts it.
  const auto read = [&](bool reversed) {
    for (uint64_t seen = 0; seen < kRounds && !HasFailure();) {
      while (rounds.load() == seen) std::this_thread::yield();
      seen = rounds.load();
      const Sequence visible{2 * seen};
      EXPECT_EQ(Scan(visible, reversed).size(), seen + 1);
      EXPECT_EQ(Read("count", visible), absl::StrFormat("n@0=%d ", seen));
      EXPECT_EQ(Read(key_of(seen), visible), "q@1=v ");
      EXPECT_EQ(Read(key_of(seen + 1), visible), "");
    }
  };
  const std::jthread forwards(read, false);
  const std::jthread backwards(read, true);
  for (uint64_t round = 1; round <= kRounds; ++round) {
    Touch(key_of(round));
    Commit("count", Mutation().AddToCell("sum", "n", 1, At(0)));
    rounds.store(round);
    if (round % 16 == 0) std::this_thread::yield();
  }
}

// Rows share layouts in memory, so the log can be much the larger.
TEST_F(MemtableTest, IsFullWhenItsLogIs) {
  Touch("r");
  EXPECT_FALSE(memtable_.full());
  memtable_.CountLogged(kCapacity);
  EXPECT_TRUE(memtable_.full());
}

// Each one cuts the scans that cross it into segments.
TEST_F(MemtableTest, IsFullWithManyDrops) {
  for (int i = 0; i < 1023; ++i) Drop({"a", "b"});
  EXPECT_FALSE(memtable_.full());
  Drop({"a", "b"});
  EXPECT_TRUE(memtable_.full());
}

}  // namespace
}  // namespace widetable::internal
