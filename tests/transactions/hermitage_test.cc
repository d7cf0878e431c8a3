// The anomalies that Martin Kleppmann's Hermitage tests for, by its names. None may occur.
#include <string>
#include <string_view>

#include "gtest/gtest.h"
#include "support/database_fixture.h"

namespace widetable::test {
namespace {

// The table starts with the rows "1" and "2", which hold "10" and "20".
class HermitageTest : public DatabaseFixture {
 public:
  HermitageTest() : DatabaseFixture({.families = {{"f", GcRule::MaxVersions(1)}}}) {
    Must(table.Apply("1", Mutation().Set("f", "", "10")));
    Must(table.Apply("2", Mutation().Set("f", "", "20")));
  }

  Transaction Begin() const { return Must(database.BeginTransaction()); }
  void Set(Transaction& transaction, std::string_view key, std::string_view value) const {
    machine.clock().Advance(std::chrono::milliseconds(1));
    Must(transaction.Apply(table, key, Mutation().Set("f", "", value)));
  }
  std::string Get(Transaction& transaction, std::string_view key) const {
    const Row row = Must(transaction.ReadRow(table, key));
    return std::string(row.Find("f", "").value_or(""));
  }
  // The keys of the rows whose value matches.
  std::string Where(Transaction& transaction, std::string_view pattern) const {
    return KeysText(
        transaction.ReadRows(table, RowRange::All(), {.filter = Filter::ValueRegex(pattern)}));
  }
  std::string Both() const {
    Transaction reader = Begin();
    return Get(reader, "1") + " " + Get(reader, "2");
  }
};

TEST_F(HermitageTest, G0WriteCycles) {
  Transaction t1 = Begin();
  Transaction t2 = Begin();
  Set(t1, "1", "11");
  Set(t2, "1", "12");
  Set(t2, "2", "22");
  Set(t1, "2", "21");
  ASSERT_OK(t1.Commit());
  EXPECT_EQ(Both(), "11 21");
  ASSERT_OK(t2.Commit());
  EXPECT_EQ(Both(), "12 22");
}

TEST_F(HermitageTest, G1aAbortedReads) {
  Transaction t1 = Begin();
  Transaction t2 = Begin();
  Set(t1, "1", "101");
  EXPECT_EQ(Get(t2, "1"), "10");
  t1.Rollback();
  EXPECT_EQ(Get(t2, "1"), "10");
  EXPECT_OK(t2.Commit());
  EXPECT_EQ(Both(), "10 20");
}

TEST_F(HermitageTest, G1bIntermediateReads) {
  Transaction t1 = Begin();
  Transaction t2 = Begin();
  Set(t1, "1", "101");
  EXPECT_EQ(Get(t2, "1"), "10");
  Set(t1, "1", "11");
  ASSERT_OK(t1.Commit());
  EXPECT_EQ(Get(t2, "1"), "10");
  EXPECT_OK(t2.Commit());
  EXPECT_EQ(Both(), "11 20");
}

TEST_F(HermitageTest, G1cCircularInformationFlow) {
  Transaction t1 = Begin();
  Transaction t2 = Begin();
  Set(t1, "1", "11");
  Set(t2, "2", "22");
  EXPECT_EQ(Get(t1, "2"), "20");
  EXPECT_EQ(Get(t2, "1"), "10");
  ASSERT_OK(t1.Commit());
  EXPECT_STATUS(t2.Commit(), kAborted);
  EXPECT_EQ(Both(), "11 20");
}

TEST_F(HermitageTest, OtvObservedTransactionVanishes) {
  Transaction t1 = Begin();
  Transaction t2 = Begin();
  Set(t1, "1", "11");
  Set(t1, "2", "19");
  Set(t2, "1", "12");
  ASSERT_OK(t1.Commit());
  Transaction t3 = Begin();
  EXPECT_EQ(Get(t3, "1"), "11");
  Set(t2, "2", "18");
  EXPECT_EQ(Get(t3, "2"), "19");
  ASSERT_OK(t2.Commit());
  EXPECT_EQ(Get(t3, "2") + " " + Get(t3, "1"), "19 11");
  EXPECT_OK(t3.Commit());
}

TEST_F(HermitageTest, PmpPredicateManyPreceders) {
  Transaction t1 = Begin();
  Transaction t2 = Begin();
  EXPECT_EQ(Where(t1, "30"), "");
  Set(t2, "3", "30");
  ASSERT_OK(t2.Commit());
  EXPECT_EQ(Where(t1, "3."), "");
  EXPECT_OK(t1.Commit());
}

TEST_F(HermitageTest, PmpWithAWritePredicate) {
  Transaction t1 = Begin();
  Transaction t2 = Begin();
  EXPECT_EQ(Where(t1, ".*"), "1 2");
  Set(t1, "1", "20");
  Set(t1, "2", "30");
  Must(t2.Apply(table, Where(t2, "20"), Mutation().DeleteRow()));
  ASSERT_OK(t1.Commit());
  EXPECT_STATUS(t2.Commit(), kAborted);
  EXPECT_EQ(Both(), "20 30");
}

TEST_F(HermitageTest, P4LostUpdate) {
  Transaction t1 = Begin();
  Transaction t2 = Begin();
  Set(t1, "1", Get(t1, "1") + "a");
  Set(t2, "1", Get(t2, "1") + "b");
  ASSERT_OK(t1.Commit());
  EXPECT_STATUS(t2.Commit(), kAborted);
  EXPECT_EQ(Both(), "10a 20");
}

TEST_F(HermitageTest, GSingleReadSkew) {
  Transaction reader = Begin();
  Transaction writer = Begin();
  Transaction t2 = Begin();
  EXPECT_EQ(Get(reader, "1"), "10");
  EXPECT_EQ(Get(writer, "1"), "10");
  Set(t2, "1", "12");
  Set(t2, "2", "18");
  ASSERT_OK(t2.Commit());
  EXPECT_EQ(Get(reader, "2"), "20");
  EXPECT_OK(reader.Commit());
  Must(writer.Apply(table, Where(writer, "20"), Mutation().DeleteRow()));
  EXPECT_STATUS(writer.Commit(), kAborted);
}

TEST_F(HermitageTest, G2ItemWriteSkew) {
  Transaction t1 = Begin();
  Transaction t2 = Begin();
  for (Transaction* each : {&t1, &t2}) EXPECT_EQ(Get(*each, "1") + Get(*each, "2"), "1020");
  Set(t1, "1", "11");
  Set(t2, "2", "21");
  ASSERT_OK(t1.Commit());
  EXPECT_STATUS(t2.Commit(), kAborted);
  EXPECT_EQ(Both(), "11 20");
}

TEST_F(HermitageTest, G2AntiDependencyCycles) {
  Transaction t1 = Begin();
  Transaction t2 = Begin();
  for (Transaction* each : {&t1, &t2}) EXPECT_EQ(Where(*each, "30|42"), "");
  Set(t1, "3", "30");
  Set(t2, "4", "42");
  ASSERT_OK(t1.Commit());
  EXPECT_STATUS(t2.Commit(), kAborted);
}

// Fekete's example, in which the cycle passes through a transaction that only reads.
TEST_F(HermitageTest, G2WithTwoAntiDependencyEdges) {
  Transaction t1 = Begin();
  EXPECT_EQ(Where(t1, ".*"), "1 2");
  Transaction t2 = Begin();
  Set(t2, "2", "25");
  ASSERT_OK(t2.Commit());
  EXPECT_EQ(Both(), "10 25");
  Set(t1, "1", "0");
  EXPECT_STATUS(t1.Commit(), kAborted);
}

}  // namespace

}  // namespace widetable::test
