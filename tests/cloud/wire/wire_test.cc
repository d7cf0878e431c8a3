#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "cloud/wire/chunk_writer.h"
#include "cloud/wire/data.h"
#include "cloud/wire/names.h"
#include "cloud/wire/schema.h"
#include "cloud/wire/status.h"
#include "gtest/gtest.h"
#include "support/argument_generator.h"
#include "support/database_fixture.h"
#include "support/model_filter.h"

// As in Google's client. These would not compile if ours had the same names.
namespace google::bigtable {
namespace v2 {
class Row {};
}  // namespace v2
namespace admin::v2 {
class Table {};
}  // namespace admin::v2
}  // namespace google::bigtable

namespace widetable::wire {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using namespace std::string_literals;  // NOLINT(google-build-using-namespace)
using test::Must;

// A message with only field 99, which none of ours declares.
constexpr const char* kUnknownKind = "\x98\x06\x01";

TableSchema InMilliseconds() {
  TableSchema schema = test::TestTable::UsualSchema();
  schema.granularity = Granularity::kMilliseconds;
  return schema;
}

template <class Message, class Value>
absl::Status Sending(const Value& value) {
  Message message;
  return ToWire(value, message);
}

template <class Message, class Value>
Message Sent(const Value& value) {
  Message message;
  Must(ToWire(value, message));
  return message;
}

using Mutations = Repeated<v2::Mutation>;

TEST(WireMessages, LeaveTheirNamesToGooglesClient) {
  static_assert(!std::is_same_v<v2::Row, google::bigtable::v2::Row>);
  static_assert(!std::is_same_v<admin::Table, google::bigtable::admin::v2::Table>);
  const auto* registered = google::protobuf::DescriptorPool::generated_pool();
  for (const std::string& name : {v2::Row().GetTypeName(), admin::Table().GetTypeName()}) {
    EXPECT_TRUE(name.starts_with("google.bigtable."));
    EXPECT_EQ(registered->FindMessageTypeByName(name), nullptr);
  }
}

TEST(WireMutation, EveryKindComesBackAlike) {
  const Mutation mutation = Mutation()
                                .DeleteRow()
                                .Set("f", "zero", "\xff", Timestamp())
                                .Set("f", "now", "")
                                .AddToCell("sum", "q", -5, Timestamp(1ms))
                                .MergeToCell("sum", "", EncodeInt64(7), Timestamp())
                                .DeleteColumn("g", "all")
                                .DeleteColumn("g", "from", {.start = Timestamp(2ms)})
                                .DeleteColumn("g", "both", {Timestamp(2ms), Timestamp(3ms)})
                                .DeleteFamily("g");
  const auto sent = Sent<Mutations>(mutation);
  EXPECT_EQ(sent[1].set_cell().timestamp_micros(), 0);
  EXPECT_EQ(sent[2].set_cell().timestamp_micros(), -1);
  EXPECT_EQ(sent[3].add_to_cell().input().int_value(), -5);

  const Mutation received = Must(FromWire(sent));
  const std::vector<RowOperation> before = mutation.operations();
  const std::vector<RowOperation> after = received.operations();
  ASSERT_EQ(after.size(), before.size());
  const auto fields = [](const RowOperation& o) {
    return std::tie(o.kind, o.family, o.qualifier, o.value, o.timestamp, o.range.start,
                    o.range.end);
  };
  for (size_t i = 0; i < before.size(); ++i)
    EXPECT_TRUE(fields(before[i]) == fields(after[i])) << i;
}

TEST(WireMutation, NothingIsSentThatWouldChangeItsMeaning) {
  // These would be the server's time, and every version.
  EXPECT_STATUS(Sending<Mutations>(Mutation().Set("f", "q", "v", Timestamp(-1us))),
                kInvalidArgument, "negative");
  EXPECT_STATUS(Sending<Mutations>(Mutation().DeleteColumn("f", "q", {.end = Timestamp()})),
                kInvalidArgument, "holds no time");

  EXPECT_EQ(Sent<Mutations>(Mutation().Set("f", "q", "v", Timestamp(1us)))[0]
                .set_cell()
                .timestamp_micros(),
            1);
  EXPECT_STATUS(Sending<Mutations>(Mutation().MergeToCell("sum", "q", "short", Timestamp())),
                kInvalidArgument, "MergeToCell");
}

TEST(WireMutation, AggregatesTakeEachSpellingOfANumber) {
  Mutations mutations;
  v2::Mutation::MergeToCell& merge = *mutations.Add()->mutable_merge_to_cell();
  EXPECT_TRUE(Must(FromWire(mutations)).empty());  // NULL.
  merge.mutable_input()->set_bytes_value(EncodeInt64(3));
  EXPECT_STATUS(FromWire(mutations), kInvalidArgument, "raw_timestamp_micros");
  merge.mutable_column_qualifier()->set_raw_value("q");
  merge.mutable_timestamp()->set_raw_timestamp_micros(0);
  const auto state = [&] {
    const Mutation mutation = Must(FromWire(mutations));
    return Must(DecodeInt64(mutation.operations().at(0).value));
  };
  EXPECT_EQ(state(), 3);
  merge.mutable_input()->set_raw_value(EncodeInt64(4));
  EXPECT_EQ(state(), 4);
  ASSERT_TRUE(merge.mutable_input()->ParseFromString(kUnknownKind));
  EXPECT_STATUS(FromWire(mutations), kInvalidArgument, "int_value");
}

TEST(WireKinds, AnUnknownOneIsNotTakenForNone) {
  Mutations mutations;
  mutations.Add();
  EXPECT_STATUS(FromWire(mutations), kInvalidArgument, "no kind");
  ASSERT_TRUE(mutations[0].ParseFromString(kUnknownKind));
  EXPECT_STATUS(FromWire(mutations), kUnimplemented);

  Repeated<v2::ReadModifyWriteRule> rules;
  rules.Add();
  EXPECT_STATUS(FromWire(rules), kInvalidArgument);
  ASSERT_TRUE(rules[0].ParseFromString(kUnknownKind));
  EXPECT_STATUS(FromWire(rules), kUnimplemented);

  v2::RowFilter filter;
  v2::RowFilter& inner = *filter.mutable_chain()->add_filters();
  EXPECT_OK(FromWire(filter));
  ASSERT_TRUE(inner.ParseFromString(kUnknownKind));
  EXPECT_STATUS(FromWire(filter), kUnimplemented);

  admin::GcRule rule;
  ASSERT_TRUE(rule.ParseFromString(kUnknownKind));
  EXPECT_STATUS(FromWire(rule), kUnimplemented);
}

TEST(WireRow, AnUpdateAndItsResultComeBackAlike) {
  const test::TestTable t;
  Repeated<v2::ReadModifyWriteRule> rules;
  ToWire(RowUpdate().Append("g", "a", "").Append("f", "b", "x").Increment("f", "a", 0), rules);
  const Row row = Must(t.table.ReadModifyWrite("key", Must(FromWire(rules))));
  EXPECT_EQ(row.Find("f", "a"), EncodeInt64(0));
  EXPECT_EQ(row.Find("f", "b"), "x");
  EXPECT_EQ(row.Find("g", "a"), "");

  v2::Row sent;
  ToWire(row, sent);
  ASSERT_EQ(sent.families_size(), 2);
  sent.mutable_families()->SwapElements(0, 1);
  const Row received = Must(FromWire(sent));
  EXPECT_EQ(received.key(), "key");
  EXPECT_EQ(test::CopyCells(received), test::CopyCells(row));

  sent.mutable_families(0)->set_name(std::string(300, 'f'));
  EXPECT_STATUS(FromWire(sent), kInternal);
}

TEST(WireReads, RandomFiltersAndRowSetsReadTheSameAfterARoundTrip) {
  const TableSchema schema = InMilliseconds();
  const Timestamp now(1000s);
  int with_rows = 0;
  for (uint64_t seed = 1; seed <= 10; ++seed) {
    test::ArgumentGenerator arguments(seed);
    const test::TestTable t(schema);
    for (int i = 0; i < 60; ++i) {
      const std::string key = arguments.Key();
      const std::string qualifier = arguments.Qualifier();
      const std::string value = arguments.Value();
      Must(t.table.Apply(key, Mutation().Set(i % 2 == 0 ? "f" : "g", qualifier, value,
                                             arguments.Time(schema.granularity, now))));
    }
    for (int i = 0; i < 100; ++i) {
      const test::ModelFilter filter = arguments.AnyFilter(schema, now);
      if (!test::CheckFilter(filter, schema).ok()) continue;
      RowSet rows = arguments.KeyRange();
      if (i % 2 == 0) rows.AddKey(arguments.Key());
      const std::optional<v2::RowSet> sent = Must(ToWire(rows));
      const RowSet received = sent ? Must(FromWire(*sent)) : RowSet();
      const Filter back = Must(FromWire(Sent<v2::RowFilter>(filter.real)));

      const std::string expected = test::RowsText(t.table.ReadRows(rows, {.filter = filter.real}));
      ASSERT_EQ(test::RowsText(t.table.ReadRows(received, {.filter = back})), expected)
          << "seed " << seed << ": " << filter.text;
      with_rows += expected.empty() ? 0 : 1;
    }
  }
  EXPECT_GT(with_rows, 200);
}

TEST(WireFilter, WhatTheServiceWouldRefuseIsRespelled) {
  const auto sent = [](const Filter& filter) { return Sent<v2::RowFilter>(filter); };
  EXPECT_TRUE(sent(Filter::Chain({})).pass_all_filter());
  EXPECT_TRUE(sent(Filter::Interleave({})).block_all_filter());
  EXPECT_TRUE(sent(Filter::Interleave({Filter::Sink()})).sink());
  EXPECT_TRUE(sent(Filter::ValueRange(ByteRange::Open("a", "a\0"s))).block_all_filter());
  EXPECT_EQ(sent(Filter::Latest(INT64_MAX)).cells_per_column_limit_filter(), INT32_MAX);
  EXPECT_EQ(sent(Filter::RowSample(0.25)).row_sample_filter(), 0.25);
  const auto as_of_end = [&](Timestamp time) {
    return sent(Filter::AsOf(time))
        .chain()
        .filters(0)
        .timestamp_range_filter()
        .end_timestamp_micros();
  };
  EXPECT_EQ(as_of_end(Timestamp()), 1);
  EXPECT_EQ(as_of_end(Timestamp(1500us)), 1501);
  EXPECT_EQ(as_of_end(Timestamp::max()), 0);

  EXPECT_STATUS(Sending<v2::RowFilter>(Filter::ValueRegex("(")), kInvalidArgument, "RE2");
  EXPECT_EQ(sent(Filter::TimestampRange({.end = Timestamp(1us)}))
                .timestamp_range_filter()
                .end_timestamp_micros(),
            1);
}

TEST(WireFilter, LimitsAreTheSameOnBothSides) {
  const std::string longest(kMaxQualifierBytes, 'q');
  EXPECT_OK(FromWire(Sent<v2::RowFilter>(Filter::Column("f", longest))));
  EXPECT_OK(FromWire(Sent<v2::RowFilter>(Filter::Value(longest))));

  v2::RowFilter filter;
  for (int i = 0; i < 30'000; ++i) filter.mutable_chain()->add_filters();
  filter.mutable_chain()->add_filters()->set_block_all_filter(true);
  EXPECT_STATUS(FromWire(filter), kInvalidArgument, "kMaxFilterBytes");
  filter.set_pass_all_filter(false);
  EXPECT_STATUS(FromWire(filter), kInvalidArgument, "pass_all_filter");
}

TEST(WireRowSet, NothingIsNeverSentAsEverything) {
  for (const RowSet& rows : {RowSet(), RowSet(RowRange::Before("")), RowSet(RowRange::EndingAt("")),
                             RowSet(RowRange::Open("a", "a\0"s))}) {
    EXPECT_FALSE(Must(ToWire(rows)).has_value());
  }
  EXPECT_STATUS(ToWire(RowSet(RowRange::RightOpen("b", "a"))), kInvalidArgument);
  EXPECT_STATUS(ToWire(RowSet().AddKey("")), kInvalidArgument);

  v2::RowSet rows;
  EXPECT_EQ(Must(FromWire(rows)).ranges()[0], RowRange::All());
  rows.add_row_ranges()->set_end_key_closed("");
  EXPECT_EQ(Must(FromWire(rows)).ranges()[0], RowRange::All());
}

TEST(WireRowSet, ABoundAtTheLongestKeyIsNoLonger) {
  const std::string low(kMaxRowKeyBytes, 'a');
  const std::string high(kMaxRowKeyBytes, 'b');
  const v2::RowSet sent = *Must(ToWire(RowSet(RowRange::LeftOpen(low, high))));
  EXPECT_EQ(sent.row_ranges(0).start_key_open(), low);
  EXPECT_EQ(sent.row_ranges(0).end_key_closed(), high);
}

TEST(WireSchema, ComesBackAlike) {
  const GcRule nested = GcRule::Union(
      {GcRule::MaxAge(30h + 1500us), GcRule::Intersection({GcRule::MaxVersions(2), GcRule()})});
  const TableSchema schema{.families = {{.name = "a", .gc = nested},
                                        {.name = "max", .aggregation = Aggregation::kMax},
                                        {.name = "min", .aggregation = Aggregation::kMin},
                                        {.name = "sum", .aggregation = Aggregation::kSum}},
                           .granularity = Granularity::kMilliseconds,
                           .split_keys = {"k", "m"},
                           .change_stream = ChangeStream{48h}};
  admin::CreateTableRequest request;
  ToWire(schema, request);
  request.mutable_table()->mutable_column_families()->SwapElements(0, 3);
  EXPECT_TRUE(Must(FromWire(request)) == schema);

  const SchemaChange change =
      SchemaChange().AddFamily(schema.families[1]).SetGcRule("a", nested).DropFamily("b");
  const SchemaChange received = Must(FromWire(Sent<Repeated<Modification>>(change)));
  EXPECT_TRUE(std::ranges::equal(received.steps(), change.steps()));
}

TEST(WireSchema, WhatEitherSideLacksIsRefused) {
  EXPECT_STATUS(Sending<Repeated<Modification>>(SchemaChange().SetStorage("f", {})), kUnimplemented,
                "SetStorage");

  admin::CreateTableRequest request;
  ToWire({.families = {{.name = "hll", .aggregation = Aggregation::kSum}}}, request);
  admin::ColumnFamily& family =
      *request.mutable_table()->mutable_column_families(0)->mutable_value();
  family.mutable_value_type()->mutable_aggregate_type()->clear_sum();
  EXPECT_STATUS(FromWire(request), kUnimplemented, "family \"hll\"");
  family.Clear();
  family.mutable_gc_rule()->mutable_max_age()->set_seconds(INT64_MAX);
  EXPECT_STATUS(FromWire(request), kInvalidArgument, "duration");
  family.Clear();
  request.mutable_table()->mutable_automated_backup_policy();
  EXPECT_STATUS(FromWire(request), kUnimplemented, "automated backups");

  Repeated<Modification> modifications;
  modifications.Add()->set_drop(false);
  EXPECT_STATUS(FromWire(modifications), kInvalidArgument);
  modifications[0].mutable_update();
  modifications[0].mutable_update_mask()->add_paths("value_type");
  EXPECT_STATUS(FromWire(modifications), kInvalidArgument, "value_type");
}

TEST(WireDropRows, TakesAPrefixOrEverything) {
  using Request = admin::DropRowRangeRequest;
  for (const RowRange& range : {RowRange::All(), RowRange::Prefix("a"), RowRange::Prefix("\xff")}) {
    EXPECT_EQ(Must(FromWire(Sent<Request>(range))), range);
  }
  for (const RowRange& range :
       {RowRange::Before("a"), RowRange::StartingAt("a"), RowRange::Closed("a", "a")}) {
    EXPECT_STATUS(Sending<Request>(range), kUnimplemented, "DropRows");
  }
  Request request;
  EXPECT_STATUS(FromWire(request), kInvalidArgument);
  request.set_row_key_prefix("");
  EXPECT_STATUS(FromWire(request), kInvalidArgument);
  request.set_delete_all_data_from_table(false);
  EXPECT_EQ(Must(FromWire(request)), std::nullopt);
}

TEST(WireStatus, KeepsItsCodeAndStaysShortText) {
  EXPECT_EQ(FromWire(ToWire(absl::DataLossError("a\x1b[2J\xff"))),
            absl::DataLossError("a\\x1b[2J\\xff"));
  EXPECT_LT(ToWire(absl::NotFoundError(std::string(100'000, '\n'))).error_message().size(), 2100U);
  v2::Status status;
  EXPECT_OK(FromWire(status));
  status.set_code(99);
  EXPECT_STATUS(FromWire(status), kUnknown);
}

TEST(WireNames, AreParsedWhole) {
  const std::string instance = InstanceName("p", "i");
  EXPECT_OK(ParseInstanceName(instance));
  const std::string table = TableName(instance, "t");
  EXPECT_EQ(table, "projects/p/instances/i/tables/t");
  EXPECT_EQ(Must(TableId(table)), "t");
  EXPECT_STATUS(ParseInstanceName(table), kInvalidArgument);
  for (const std::string& name : {"t"s, instance, instance + "/tables/", table + "/views/v",
                                  "projects//instances/i/tables/t"s}) {
    EXPECT_STATUS(TableId(name), kInvalidArgument, "tables/TABLE");
  }
}

// A chunk is "key|family:|qualifier@|milliseconds[label]=value/size!", less what it leaves out.
std::string ChunksText(const v2::ReadRowsResponse& response) {
  std::string text;
  for (const auto& chunk : response.chunks()) {
    text += " " + chunk.row_key() + "|";
    if (chunk.has_family_name()) text += chunk.family_name().value() + ":";
    if (chunk.has_qualifier()) text += chunk.qualifier().value() + "@";
    if (chunk.timestamp_micros() != 0) text += std::to_string(chunk.timestamp_micros() / 1000);
    for (const std::string& label : chunk.labels()) text += "[" + label + "]";
    text += "=" + chunk.value();
    if (chunk.value_size() != 0) text += "/" + std::to_string(chunk.value_size());
    if (chunk.commit_row()) text += "!";
  }
  return text;
}

std::string Chunked(ChunkWriter writer, RowReader rows) {
  std::string text;
  const auto send = [&](const v2::ReadRowsResponse& response) {
    text += ChunksText(response) + ";";
    return true;
  };
  for (const absl::StatusOr<Row>& row : rows) EXPECT_TRUE(writer.Add(Must(row), send));
  return text + ChunksText(writer.pending());
}

TEST(WireChunks, InheritNamesAndSplitValues) {
  const test::TestTable t;
  Must(t.table.Apply("a", Mutation()
                              .Set("f", "", "new", Timestamp(2ms))
                              .Set("f", "", "", Timestamp(1ms))
                              .Set("f", "q", "x", Timestamp(1ms))
                              .Set("g", "q", "abcdefg", Timestamp(3ms))));
  Must(t.table.Apply("b", Mutation().Set("g", "q", "y", Timestamp(1ms))));

  EXPECT_EQ(Chunked(ChunkWriter(1000), t.table.ReadRows(RowRange::All())),
            " a|f:@2=new |1= |q@1=x |g:q@3=abcdefg! b|g:q@1=y!");
  const Filter labelled = Filter::Chain({Filter::Family("g"), Filter::Label("l")});
  EXPECT_EQ(Chunked(ChunkWriter(1, 3), t.table.ReadRows(RowRange::All(), {.filter = labelled})),
            " a|g:q@3[l]=abc/7; |=def/7; |=g!; b|g:q@1[l]=y!");
  EXPECT_EQ(Chunked(ChunkWriter(1000), t.table.ReadRows(RowRange::All(), {.piece_bytes = 1})),
            " a|f:@2=new |f:@1= |f:q@1=x |g:q@3=abcdefg! b|g:q@1=y!");
  EXPECT_FALSE(ChunkWriter(1).Add(Must(t.table.ReadRow("a")), [](const auto&) { return false; }));
}

}  // namespace
}  // namespace widetable::wire
