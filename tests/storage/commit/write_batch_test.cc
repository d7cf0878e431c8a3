#include "storage/commit/write_batch.h"

#include <memory>
#include <string>

#include "common/model/access.h"
#include "common/model/plain_packer.h"
#include "gtest/gtest.h"
#include "storage/commit/commit_record.h"
#include "storage/memtable/memtable_maker.h"
#include "support/fake_clock.h"
#include "support/status_matchers.h"

namespace widetable::internal {
namespace {

using test::At;

class WriteBatchTest : public testing::Test {
 protected:
  static TableDefinition Definition(TableId id, const std::string& name) {
    return {id, name, std::make_shared<const TableRules>(TableSchema{.families = {{"f"}}})};
  }

  void Write(const TableDefinition& table, std::string_view key) {
    const Mutation mutation = Mutation().Set("f", "q", "v");
    batch_.MutateRow(table, key, mutation,
                     packer_.Pack(Access::Operations(mutation), *table.rules).value());
  }

  // Stamps the batch, and applies its record as recovery would.
  void Commit(Timestamp time) {
    view_.memtables = {memtables_.Make(kSequence)};
    const Moment moment{kSequence, time};
    ASSERT_OK(
        ReplayCommit("log", {moment, time, WriteBatch::PayloadOf(batch_.Finish(moment))}, view_));
  }

  const RowVersion* Find(const TableDefinition& table, std::string_view key) const {
    return view_.memtables.front()->Find(table.id, HashedKey(key), kSequence);
  }

  static constexpr Sequence kSequence{1};
  const TableDefinition first_ = Definition(TableId{1}, "first");
  const TableDefinition second_ = Definition(TableId{2}, "second");
  const MemtableMaker memtables_{1 << 20};
  PlainPacker packer_;
  WriteBatch batch_;
  View view_;
};

TEST_F(WriteBatchTest, OneCommitCreatesAndWritesSeveralTables) {
  batch_.EditCatalog({first_.id, first_});
  batch_.EditCatalog({second_.id, second_});
  Write(first_, "a");
  Write(second_, "b");
  Commit(At(1000));
  EXPECT_EQ(view_.tables.size(), 2);
  EXPECT_NE(Find(first_, "a"), nullptr);
  EXPECT_NE(Find(second_, "b"), nullptr);
  EXPECT_EQ(Find(first_, "b"), nullptr);
}

TEST_F(WriteBatchTest, ADropRemovesOnlyTheEarlierWritesOfItsTableAndRange) {
  Write(first_, "a1");
  Write(first_, "b");
  Write(second_, "a1");
  batch_.DropRows(first_, {"a", "b"});
  Write(first_, "a2");
  Commit(At(1000));
  EXPECT_EQ(Find(first_, "a1"), nullptr);
  EXPECT_NE(Find(first_, "a2"), nullptr);
  EXPECT_NE(Find(first_, "b"), nullptr);
  EXPECT_NE(Find(second_, "a1"), nullptr);
}

TEST_F(WriteBatchTest, ARecordThatIsCutShortChangesNothing) {
  Write(first_, "a");
  Write(first_, "b");
  const Moment moment{kSequence, At(1000)};
  std::string_view payload = WriteBatch::PayloadOf(batch_.Finish(moment));
  payload.remove_suffix(2);
  view_.memtables = {memtables_.Make(kSequence)};
  EXPECT_STATUS(ReplayCommit("log", {moment, moment.time, payload}, view_), kDataLoss);
  EXPECT_EQ(Find(first_, "a"), nullptr);
}

}  // namespace

}  // namespace widetable::internal
