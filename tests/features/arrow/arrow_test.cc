// Streams go from one table to another here, under the sanitizers. tests/python checks them against
// Arrow itself, in all of its layouts.

#include "widetable/arrow.h"

#include <map>
#include <random>
#include <string>
#include <vector>

#include "features/arrow/batch_source.h"
#include "features/arrow/column_builder.h"
#include "features/arrow/record_input.h"
#include "features/arrow/repeat_check.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"

namespace widetable::test {
namespace {

// Values as they are stored.
using ArrowRecord = std::vector<std::optional<std::string>>;
using ArrowRecords = std::vector<ArrowRecord>;
using ArrowFields = std::vector<std::pair<std::string, ValueType>>;

// Gives three records to a batch.
class ListedRecords final : public internal::BatchSource {
 public:
  ListedRecords(const ArrowFields& fields, ArrowRecords records) : records_(std::move(records)) {
    for (const auto& [name, type] : fields) columns_.emplace_back(name, type);
  }

  std::vector<internal::OwnedSchema> Fields() const override { return FieldsOf(columns_); }
  absl::StatusOr<std::vector<internal::OwnedArray>> Next() override {
    for (int n = 0; n < 3 && next_ < records_.size(); ++n, ++next_) {
      for (std::size_t i = 0; const std::optional<std::string>& value : records_[next_]) {
        if (!value) columns_[i].AddNull();
        EXPECT_TRUE(!value || columns_[i].AddStored(*value));
        ++i;
      }
    }
    return FinishAll(columns_);
  }

 private:
  std::vector<internal::ColumnBuilder> columns_;
  ArrowRecords records_;
  std::size_t next_ = 0;
};

ArrowStream ArrowOf(const ArrowFields& fields, const ArrowRecords& records) {
  return internal::StreamOf(std::make_unique<ListedRecords>(fields, records));
}

absl::StatusOr<ArrowRecords> DrainArrow(absl::StatusOr<ArrowStream> stream) {
  internal::RecordInput input = Must(internal::RecordInput::Open(Must(std::move(stream))));
  for (const std::string& name : input.names()) Must(input.Use(name, std::nullopt, "the test"));
  for (ArrowRecords records;;) {
    const absl::StatusOr<bool> more = input.Next();
    if (!more.ok()) return more.status();
    if (!*more) return records;
    ArrowRecord& record = records.emplace_back(input.names().size());
    for (std::size_t i = 0; i < record.size(); ++i) {
      internal::ColumnReader& reader = input.reader(i);
      if (const auto slot = input.Find(i)) record[i] = Must(reader.Stored(*slot, *reader.type()));
    }
  }
}

class ArrowTest : public DatabaseFixture {
 protected:
  const ArrowFields versioned_ = {
      {"id", ValueType::kInt64}, {"at", ValueType::kTime}, {"x", ValueType::kInt64}};
  const ArrowIngestOptions by_id_ = {.key_format = "{id:int}", .family = "f", .time_column = "at"};
};

TEST_F(ArrowTest, EveryTypeComesBackWithItsNulls) {
  const ArrowFields fields = {{"id", ValueType::kText},  {"a", ValueType::kBytes},
                              {"b", ValueType::kText},   {"c", ValueType::kInt64},
                              {"d", ValueType::kDouble}, {"e", ValueType::kTime},
                              {"f", ValueType::kFloats}};
  const std::vector<float> floats = {0.25F, -1};
  ArrowRecords records;
  for (int present = 0; present < 64; ++present) {
    ArrowRecord record = {NumberedKey(present),
                          "\xff",
                          "é",
                          EncodeInt64(-present),
                          EncodeDouble(1.5),
                          EncodeInt64(-1),
                          EncodeFloats(floats)};
    for (int i = 0; i < 6; ++i) {
      if ((present >> i & 1) == 0) record[i + 1].reset();
    }
    records.push_back(record);
  }
  const Table loaded = Must(IngestArrow(database, "all", ArrowOf(fields, records),
                                        {.key_format = "{id}", .family = "f"}));
  EXPECT_EQ(Must(loaded.GetSchema()).TypeOf("f", "f"), ValueType::kFloats);
  EXPECT_EQ(Must(DrainArrow(ScanToArrow(loaded, RowRange::All()))), records);

  for (ArrowRecord& record : records) record = {record[3]};
  EXPECT_EQ(Must(DrainArrow(ScanToArrow(loaded, RowRange::All(), {.columns = {{"c"}}}))), records);
}

TEST_F(ArrowTest, CellsCopyATable) {
  const Timestamp time(std::chrono::seconds(1));
  for (int i = 0; i < 500; ++i) {
    ASSERT_OK(table.Apply(NumberedKey(i % 3), Mutation()
                                                  .Set("f", NumberedKey(i % 7), std::string(i, 'v'),
                                                       time + std::chrono::seconds(i))
                                                  .AddToCell("sum", "", i, time)));
  }
  const Table copy = Must(database.CreateTable("copy", UsualSchema()));
  ASSERT_OK(IngestArrowCells(copy, Must(ScanCellsToArrow(table, RowRange::All()))));
  EXPECT_EQ(RowsText(copy.ReadRows(RowRange::All())), Contents());
}

TEST_F(ArrowTest, TheJoinGivesTheLastRecordAtOrBeforeEachLabel) {
  constexpr int kMaxAge = 6;
  for (const GcRule& rule : {GcRule::Never(), GcRule::MaxVersions(100)}) {
    SCOPED_TRACE(rule.ToString());
    ASSERT_OK(database.CreateTable("history", {.families = {{"f", rule}}}));
    std::mt19937 random(1);
    std::map<std::pair<int, int>, std::optional<std::string>> model;
    ArrowRecords records;
    for (int i = 0; i < 150; ++i) {
      const std::pair<int, int> place = {random() % 4, random() % 60};
      model[place] = random() % 3 == 0 ? std::nullopt : std::optional(EncodeInt64(i));
      records.push_back({EncodeInt64(place.first), EncodeInt64(place.second), model[place]});
    }
    ArrowIngestOptions options = by_id_;
    options.allow_repeats = true;
    const Table history =
        Must(IngestArrow(database, "history", ArrowOf(versioned_, records), options));

    ArrowRecords labels = {{std::nullopt, EncodeInt64(9)}, {EncodeInt64(1), std::nullopt}};
    ArrowRecords expected = labels;
    for (ArrowRecord& record : expected) record.emplace_back();
    for (int time = 70; time >= -2; --time) {
      for (int id = 0; id < 5; ++id) {
        labels.push_back({EncodeInt64(id), EncodeInt64(time)});
        const auto after = model.upper_bound({id, time});
        const bool found = after != model.lower_bound({id, time - kMaxAge});
        expected.emplace_back(labels.back())
            .push_back(found ? std::prev(after)->second : std::nullopt);
      }
    }
    EXPECT_EQ(Must(DrainArrow(JoinAsOf(history, ArrowOf({versioned_[0], versioned_[1]}, labels),
                                       "at", {{{"x"}}, std::chrono::microseconds(kMaxAge)}))),
              expected);
    ASSERT_OK(database.DropTable("history"));
  }
}

TEST_F(ArrowTest, ABadRecordLeavesNoRowsAndNoTypes) {
  const ArrowRecord good = {EncodeInt64(1), EncodeInt64(1), EncodeInt64(1)};
  const std::pair<ArrowRecord, std::string> cases[] = {
      {{std::nullopt, good[1], good[2]}, "column \"id\", row 4"},
      {{good[0], EncodeInt64(-1), good[2]}, "column \"at\", row 4"},
      {{good[0], good[1], std::nullopt}, "row 4 has the key and the time of row 0"}};
  for (const auto& [bad, message] : cases) {
    EXPECT_STATUS(
        IngestArrow(database, "t", ArrowOf(versioned_, {good, good, good, good, bad}), by_id_),
        kInvalidArgument, message);
    EXPECT_EQ(Contents(), "");
    EXPECT_TRUE(Must(table.GetSchema()).types.empty());
  }
}

TEST_F(ArrowTest, ACellThatDoesNotFitEndsTheStreamForGood) {
  ASSERT_OK(table.Apply("key", Mutation().Set("f", "n", "short")));
  ASSERT_OK(table.Alter(SchemaChange().SetType({"f", "n", ValueType::kInt64})));
  EXPECT_STATUS(DrainArrow(ScanToArrow(table, RowRange::All())), kInvalidArgument,
                "column \"n\", row \"key\"");
  ArrowStream stream = Must(ScanToArrow(table, RowRange::All()));
  ArrowArray batch = {};
  for (int i = 0; i < 2; ++i) EXPECT_EQ(stream.get()->get_next(stream.get(), &batch), EINVAL);
}

TEST(ArrowRepeatCheckTest, FindsTheFirstRepeatAmongSpilledRecords) {
  for (const bool differs : {false, true}) {
    internal::RepeatCheck check(/*entries_per_chunk=*/4);
    for (int i = 0; i < 6000; ++i)
      Must(check.Add(i, NumberedKey(i % 5000), differs && i >= 5123 ? "other" : "same"));
    if (differs) {
      EXPECT_STATUS(check.Finish(), kInvalidArgument,
                    "row 5123 has the key and the time of row 123");
    } else {
      EXPECT_OK(check.Finish());
    }
  }
}

}  // namespace
}  // namespace widetable::test
