// A stop request works inside a row.

#include <memory>
#include <stop_token>
#include <thread>

#include "gtest/gtest.h"
#include "storage/engine/environment.h"
#include "support/database_fixture.h"
#include "support/random.h"
#include "support/simulated_file_system.h"

namespace widetable {
namespace {

// The row "wide" is in a file of many blocks, and the stop comes while one of the first is read.
class StopInsideRowTest : public testing::Test {
 protected:
  static constexpr int kColumns = 20'000;

  void SetUp() override {
    test::Random random(1);
    Mutation mutation;
    for (int i = 0; i < kColumns; ++i) {
      mutation.Set("f", test::NumberedKey(i), random.Bytes(200));
    }
    test::Must(table.Apply("wide", mutation));
    test::Must(database.Flush());
    test::Must(database.WaitForCompaction());
  }

  void ExpectThatAStopEnds(const Filter& filter) {
    std::stop_source stop;
    RowReader reader =
        table.ReadRows(RowRange::All(), {.filter = filter, .stop = stop.get_token()});
    int reads = 0;  // Those that the reader makes once it has begun the row.
    const std::thread::id reader_thread = std::this_thread::get_id();
    disk->Intercept([&, reader_thread](const test::FileOperation& operation) {
      if (std::this_thread::get_id() == reader_thread &&
          operation.kind == test::FileOperation::Kind::kRead && reader.stats().rows_seen > 0 &&
          ++reads == kReadsBeforeStop) {
        stop.request_stop();
      }
      return test::Fault::kNone;
    });
    absl::Status status;
    for (const absl::StatusOr<Row>& row : reader) status = row.status();
    disk->Intercept(nullptr);
    EXPECT_STATUS(status, kCancelled);
    EXPECT_GT(reader.stats().rows_seen, 0U);
    EXPECT_LE(reads, kReadsBeforeStop + 1);
  }

  static constexpr int kReadsBeforeStop = 2;

  std::shared_ptr<test::SimulatedFileSystem> disk = test::SimulatedFileSystem::New();
  Database database = test::Must(internal::OpenDatabase("/db", {}, {.file_system = disk}));
  Table table = test::Must(database.CreateTable("t", {.families = {{"f"}}}));
};

TEST_F(StopInsideRowTest, WhileAFilterPassesNothing) {
  ExpectThatAStopEnds(Filter::Value("absent"));
}

TEST_F(StopInsideRowTest, WhileAConditionIsDecided) {
  ExpectThatAStopEnds(
      Filter::Condition(Filter::QualifierRegex("absent"), Filter::BlockAll(), Filter::PassAll()));
}

TEST_F(StopInsideRowTest, WhileCellsAreCollected) { ExpectThatAStopEnds(Filter()); }

// The snapshot keeps the deleted cells, whatever compaction does meanwhile.
TEST_F(StopInsideRowTest, WhileTheFoldPassesOverDeletedColumns) {
  Mutation deletes;
  for (int i = 0; i < kColumns; ++i) deletes.DeleteColumn("f", test::NumberedKey(i));
  test::Must(table.Apply("wide", deletes));
  table = test::Must(test::Must(database.TakeSnapshot()).OpenTable("t"));
  ExpectThatAStopEnds(Filter());
}

}  // namespace
}  // namespace widetable
