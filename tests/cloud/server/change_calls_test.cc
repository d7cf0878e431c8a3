// Change streams, in Bigtable's protocol and in our own.

#include <cstdlib>
#include <string>
#include <vector>

#include "cloud/server/server_fixture.h"
#include "cloud/wire/times.h"

namespace widetable::server {
namespace {

class ChangeCallsTest : public ServerTest {
 protected:
  using Response = v2::ReadChangeStreamResponse;

  ChangeCallsTest() {
    Must(table.Alter(SchemaChange().SetChangeStream(ChangeStream())));
    start = Now();
    Start();
    request.set_table_name(kTable);
    wire::ToWire(RowRange::All(), *request.mutable_partition()->mutable_row_range());
    wire::ToWire(10ms, *request.mutable_heartbeat_duration());
    wire::ToWire(start, *request.mutable_start_time());
  }

  // The changes until now.
  absl::StatusOr<std::vector<Response::DataChange>> Changes() {
    wire::ToWire(Now(), *request.mutable_end_time());
    const auto responses =
        Responses<Response>("/google.bigtable.v2.Bigtable/ReadChangeStream", request);
    if (!responses.ok()) return responses.status();
    EXPECT_TRUE(responses->back().has_close_stream());
    std::vector<Response::DataChange> changes;
    for (const Response& response : *responses) {
      if (response.has_data_change()) changes.push_back(response.data_change());
    }
    return changes;
  }

  Timestamp start;
  v2::ReadChangeStreamRequest request;
};

TEST_F(ChangeCallsTest, AStreamResumesFromATokenOfItsPartition) {
  Must(table.Apply("a", Mutation().Set("f", "q", "v")));
  Must(table.Apply("b", Mutation().DeleteRow()));
  const std::vector<Response::DataChange> all = Must(Changes());
  ASSERT_EQ(all.size(), 2);
  EXPECT_EQ(all[0].chunks(0).mutation().set_cell().value(), "v");
  EXPECT_TRUE(all[0].done());
  EXPECT_EQ(all[1].chunks_size(), Must(table.GetSchema()).families.size());
  EXPECT_EQ(all[1].chunks(0).mutation().delete_from_family().family_name(), "f");

  v2::StreamContinuationToken& token = *request.mutable_continuation_tokens()->add_tokens();
  token.set_token(all[0].token());
  const std::vector<Response::DataChange> rest = Must(Changes());
  ASSERT_EQ(rest.size(), 1);
  EXPECT_EQ(rest[0].row_key(), "b");
  token.mutable_partition()->mutable_row_range()->set_end_key_open("m");
  EXPECT_STATUS(Changes(), kInvalidArgument, "exactly the partition");
}

TEST_F(ChangeCallsTest, NoDroppedRowIsPassedOverInSilence) {
  for (const char* key : {"a1", "a2", "b"}) Must(table.Apply(key, Mutation().Set("f", "q", "v")));
  admin::DropRowRangeRequest drop;
  drop.set_name(kTable);
  drop.set_row_key_prefix("a");
  Must(CallAdmin<admin::Empty>("DropRowRange", drop));
  std::string keys;
  for (const Response::DataChange& change : Must(Changes())) keys += change.row_key() + " ";
  EXPECT_EQ(keys, "a1 a2 b a1 a2 ");
  Must(table.DropRows(RowRange::All()));
  EXPECT_STATUS(Changes(), kFailedPrecondition, "DropRows");
}

TEST_F(ChangeCallsTest, OurClientReadsItWithBigtablesProtocol) {
  Must(database.RunTransaction([&](Transaction& transaction) {
    for (const char* key : {"b", "a", "c"})
      Must(transaction.Apply(table, key, Mutation().Set("f", "q", key)));
    return absl::OkStatus();
  }));
  Must(table.Apply("a", Mutation().AddToCell("sum", "n", 1, test::At(0))));
  setenv("BIGTABLE_EMULATOR_HOST", std::string(server->address()).c_str(), 1);
  const Table remote = Must(Must(remote::Connect("bigtable://p/i")).OpenTable("t"));
  std::vector<ChangeToken> tokens;
  const auto keys = [&](const decltype(ChangeOptions::start)& from) {
    std::string text;
    for (const auto& record :
         remote.ReadChanges({.start = from, .follow = false, .heartbeat_interval = 10ms})) {
      text += Must(record).key + ",";
      tokens.push_back(Must(ChangeToken::Parse(record->token.ToString())));
    }
    return text;
  };
  EXPECT_EQ(keys(start), "a,b,c,a,,");
  EXPECT_TRUE(std::ranges::is_sorted(tokens));
  const std::vector<ChangeToken> first = tokens;
  EXPECT_EQ(keys(first[1]), "c,a,,");
  EXPECT_EQ(keys(first[4]), ",");
}

TEST_F(ChangeCallsTest, AReaderThatFollowsGoesOnAfterARestart) {
  ChangeReader changes = Must(Must(Connect()).OpenTable("t")).ReadChanges();
  const auto next_key = [&] {
    ChangeReader::Iterator record = changes.begin();
    while (Must(*record).kind == ChangeRecord::Kind::kHeartbeat) ++record;
    std::string key = (*record)->key;
    ++record;
    return key;
  };
  Must(table.Apply("a", Mutation().Set("f", "q", "v")));
  EXPECT_EQ(next_key(), "a");
  // The stream does not hold up the stop.
  Start({.listen = std::string(server->address()), .drain_time = 24h});
  Must(table.Apply("b", Mutation().Set("f", "q", "v")));
  EXPECT_EQ(next_key(), "b");
  Start();
}

}  // namespace

}  // namespace widetable::server
