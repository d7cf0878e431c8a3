// What lets a client repeat a call, resume it, and see how the server is doing.

#include <string>
#include <thread>
#include <vector>

#include "absl/strings/escaping.h"
#include "cloud/server/server_fixture.h"
#include "cloud/wire/times.h"

namespace widetable::server {
namespace {

class RetriesTest : public ServerTest {
 protected:
  template <class Write>
  static void FillAddition(Write& write, const std::string& key, const std::string& token) {
    write.set_row_key(key);
    write.mutable_idempotency()->set_token(token);
    Must(
        wire::ToWire(Mutation().AddToCell("sum", "n", 5, test::At(0)), *write.mutable_mutations()));
  }

  absl::Status Add(const std::string& key, const std::string& token, Timestamp first_sent = {}) {
    v2::MutateRowRequest request;
    request.set_table_name(kTable);
    FillAddition(request, key, token);
    wire::ToWire(first_sent, *request.mutable_idempotency()->mutable_start_time());
    return CallData<v2::MutateRowResponse>("MutateRow", request).status();
  }
  std::int64_t Sum(std::string_view key) const {
    return Must(table.ReadRow(key)).FindInt64("sum", "n").value_or(0);
  }
};

TEST_F(RetriesTest, ATokenCountsOnceEvenAcrossARestart) {
  Start();
  {
    std::vector<std::jthread> senders(4);
    for (std::jthread& sender : senders)
      sender = std::jthread([this] { EXPECT_OK(Add("a", "12345678", Now())); });
  }
  EXPECT_EQ(Sum("a"), 5);
  server.reset();
  Must(database.Close());
  database = Must(Database::Open(directory.path() / "db"));
  table = Must(database.OpenTable("t"));
  Start();
  EXPECT_OK(Add("a", "12345678"));
  EXPECT_EQ(Sum("a"), 5);

  v2::MutateRowsRequest batch;
  for (const char* token : {"12345678", "", "abcdefgh", "abcdefgh", "short"})
    FillAddition(*batch.add_entries(), "a", token);
  FillAddition(*batch.add_entries(), "b", "12345678");
  std::string codes;
  for (const auto responses = Must(MutateRows(batch));
       const auto& entry : responses.front().entries())
    codes += std::to_string(entry.status().code());
  EXPECT_EQ(codes, "000030");
  EXPECT_EQ(Sum("a"), 15);
  EXPECT_EQ(Sum("b"), 5);
}

TEST_F(RetriesTest, AWriteThatFailsDoesNotSpendItsToken) {
  Start();
  Must(table.Alter(SchemaChange().DropFamily("sum")));
  EXPECT_STATUS(Add("a", "12345678"), kNotFound);
  Must(table.Alter(SchemaChange().AddFamily({.name = "sum", .aggregation = Aggregation::kSum})));
  EXPECT_OK(Add("a", "12345678"));
  EXPECT_EQ(Sum("a"), 5);
}

TEST_F(RetriesTest, AWriteThatMayHaveOutlivedItsTokenIsRefused) {
  Start();
  EXPECT_STATUS(Add("a", "12345678", Now() - 16min), kFailedPrecondition, "15 minutes");
  EXPECT_EQ(Sum("a"), 0);
}

TEST_F(RetriesTest, ASelectiveScanSendsItsFirstRowAndThenMarks) {
  // The pattern is slow on these values, so the scan would take far longer than the test reads it.
  test::Random random(1);
  std::string value(256 << 10, 'a');
  for (char& c : value) c = random.Pick({'a', 'b'});
  Must(table.Apply("0", Mutation().Set("f", "q", "c")));
  for (int i = 0; i < 400; ++i)
    Must(table.Apply(test::NumberedKey(i), Mutation().Set("f", "q", value)));
  Start();
  v2::ReadRowsRequest request;
  request.set_table_name(kTable);
  request.mutable_filter()->set_value_regex_filter("(.*a.{200})?c");
  v2::FeatureFlags flags;
  flags.set_last_scanned_row_responses(true);
  const std::string path = "/google.bigtable.v2.Bigtable/ReadRows";
  const auto marked = Must(Responses<v2::ReadRowsResponse>(
      path, request, 3, {{"bigtable-features", absl::Base64Escape(flags.SerializeAsString())}}));
  ASSERT_EQ(marked.size(), 3);
  EXPECT_EQ(marked[0].chunks(0).row_key(), "0");
  EXPECT_GT(marked[1].last_scanned_row_key(), "0");
  EXPECT_GT(marked[2].last_scanned_row_key(), marked[1].last_scanned_row_key());
  // A client that has not asked for marks is only kept awake.
  EXPECT_EQ(Must(Responses<v2::ReadRowsResponse>(path, request, 2)).at(1).ByteSizeLong(), 0);
}

TEST_F(RetriesTest, MetricsCountCallsErrorsAndTheLagOfIndexes) {
  Must(Index::Create(
      database,
      {.table = "t", .name = "by-q", .family = "f", .qualifier = "q", .asynchronous = true}));
  Start();
  Must(Apply("r", Mutation().Set("f", "q", "v")));
  EXPECT_STATUS(Apply("r", Mutation().Set("none", "q", "v")), kNotFound);
  const std::string text = Must(server->GetMetrics());
  for (const char* line :
       {R"(widetable_server_calls_total{method="MutateRow",code="OK"} 1)",
        R"(widetable_server_calls_total{method="MutateRow",code="NOT_FOUND"} 1)",
        R"(widetable_server_call_seconds_bucket{method="MutateRow",le="+Inf"} 2)",
        R"(widetable_index_lag_seconds{table="t",index="by-q"} )",
        R"(widetable_index_ready{table="t",index="by-q"} 0)", "widetable_memtable_bytes "}) {
    EXPECT_THAT(text, testing::HasSubstr(line));
  }
}

}  // namespace

}  // namespace widetable::server
