// What the client sends, and what it makes of answers that a real server seldom gives.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <set>
#include <sstream>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cloud/remote/fake_service.h"
#include "cloud/remote/servers.h"
#include "cloud/wire/data.h"
#include "cloud/wire/messages.h"
#include "cloud/wire/status.h"
#include "cloud/wire/times.h"
#include "gtest/gtest.h"
#include "support/fake_clock.h"
#include "support/row_text.h"
#include "support/status_matchers.h"
#include "tools/import/json.h"
#include "widetable/import.h"
#include "widetable/widetable.h"

namespace widetable::test {
namespace {

using namespace std::chrono_literals;
namespace v2 = wire::v2;
using Chunk = v2::ReadRowsResponse::CellChunk;
using Code = absl::StatusCode;
using Reply = FakeService::Reply;

constexpr const char* kUnknownOutcome = "the outcome is unknown";

absl::Status Down() { return absl::UnavailableError("down"); }
Reply Failing(std::vector<std::string> messages = {}) { return {std::move(messages), Down()}; }
Reply Hanging(std::vector<std::string> messages = {}) {
  return {std::move(messages), std::nullopt};
}

Chunk& AddCell(v2::ReadRowsResponse& response, const std::string& key, const std::string& family) {
  Chunk& chunk = *response.add_chunks();
  chunk.set_row_key(key);
  chunk.mutable_family_name()->set_value(family);
  chunk.mutable_qualifier()->set_value("q");
  return chunk;
}

// A response with whole rows, and then the start of the row `unfinished`, if any.
std::string Rows(std::initializer_list<const char*> keys, const std::string& unfinished = "") {
  v2::ReadRowsResponse response;
  for (const char* key : keys) AddCell(response, key, "f").set_commit_row(true);
  if (!unfinished.empty()) AddCell(response, unfinished, "unfinished");
  return response.SerializeAsString();
}

std::string ScannedTo(const std::string& key) {
  v2::ReadRowsResponse response;
  response.set_last_scanned_row_key(key);
  return response.SerializeAsString();
}

std::string Answers(std::initializer_list<std::pair<int, Code>> answers) {
  v2::MutateRowsResponse response;
  for (const auto& [index, code] : answers) {
    v2::MutateRowsResponse::Entry& entry = *response.add_entries();
    entry.set_index(index);
    entry.mutable_status()->set_code(static_cast<int>(code));
  }
  return response.SerializeAsString();
}

Mutation Repeatable(std::string_view value = "v") { return Mutation().Set("f", "q", value, At(0)); }

class ClientTest : public testing::Test {
 protected:
  Table Open(const remote::ConnectOptions& options = {}, std::string_view url = "bigtable://p/i") {
    service.Script({});
    Table opened = Must(Must(ConnectTo(service.port(), options, url)).OpenTable("t"));
    service.Script({});
    return opened;
  }

  template <class Message>
  std::vector<Message> Sent() const {
    std::vector<Message> messages;
    for (const FakeService::Request& request : service.requests()) {
      EXPECT_TRUE(messages.emplace_back().ParseFromString(request.message));
    }
    return messages;
  }

  // The rows that each request asked for, and its limit: "a [c,e) 5 | (c,e) 4".
  std::string Reads() const {
    std::vector<std::string> texts;
    for (const v2::ReadRowsRequest& request : Sent<v2::ReadRowsRequest>()) {
      std::string& text = texts.emplace_back();
      for (const std::string& key : request.rows().row_keys()) text += key + " ";
      for (const v2::RowRange& range : request.rows().row_ranges()) {
        std::string start = "[" + range.start_key_closed();
        if (range.has_start_key_open()) start = "(" + range.start_key_open();
        if (start.back() == '\0') start = "(" + start.substr(1, start.size() - 2);
        text += start + "," + range.end_key_open() + ") ";
      }
      absl::StrAppend(&text, request.rows_limit());
    }
    return absl::StrJoin(texts, " | ");
  }

  // The keys in each request: "ab | a".
  std::string Batches() const {
    std::vector<std::string> texts;
    for (const v2::MutateRowsRequest& request : Sent<v2::MutateRowsRequest>()) {
      std::string& text = texts.emplace_back();
      for (const auto& entry : request.entries()) text += entry.row_key();
    }
    return absl::StrJoin(texts, " | ");
  }

  FakeService service;
  Table table = Open();
};

TEST_F(ClientTest, RefusesAMalformedUrlOrOption) {
  for (const char* url : {"", "p/i", "bigtable:/p/i", "bigtable://p", "bigtable://p/", "gs://p/i",
                          "bigtable:///i", "bigtable://p/i/t", "bigtable://p/i\r\nx: y",
                          "bigtable://p/i?app_profile=", "bigtable://p/i?profile=a",
                          "bigtable://p/i?app_profile=a&b=c"}) {
    EXPECT_STATUS(ConnectTo(service.port(), {}, url), kInvalidArgument, "PROJECT/INSTANCE") << url;
  }
  EXPECT_STATUS(ConnectTo(service.port(), {.timeout = 0s}), kInvalidArgument, "timeout");
  EXPECT_STATUS(ConnectTo(service.port(), {.connections = 0}), kInvalidArgument, "connections");
  EXPECT_TRUE(service.requests().empty());
  EXPECT_OK(Open({.timeout = std::chrono::milliseconds::max()}).Apply("r", Repeatable()));
}

TEST_F(ClientTest, ConnectReportsAServerThatIsAbsentOrRefuses) {
  service.Script({{.status = absl::UnauthenticatedError("who?")}});
  EXPECT_STATUS(ConnectTo(service.port()), kUnauthenticated, "who?");
  service.Script({{.status = absl::UnimplementedError("")}});
  EXPECT_OK(ConnectTo(service.port()));
  service.Script({{.status = absl::UnavailableError("not yet")}, {}});
  EXPECT_OK(ConnectTo(service.port()));
  service.Stop();
  EXPECT_STATUS(ConnectTo(service.port()), kUnavailable, std::to_string(service.port()));
}

TEST_F(ClientTest, EveryCallCarriesItsRoutingHeadersAndTheAppProfile) {
  const Database database =
      Must(ConnectTo(service.port(), {}, "bigtable://example.com:p/i?app_profile=batch"));
  service.Script({});
  table = Must(database.CreateTable("t", {}));
  EXPECT_OK(table.DropRows(RowRange::All()));
  EXPECT_OK(table.Apply("r", Repeatable()));
  EXPECT_EQ(table.BulkApply(std::vector<RowMutation>{{"r", Repeatable()}}).size(), 1);
  EXPECT_OK(table.CheckAndMutate("r", {}, {.if_true = Repeatable()}));
  EXPECT_OK(table.ReadModifyWrite("r", RowUpdate().Append("f", "q", "v")));
  EXPECT_OK(table.ReadRow("r"));
  EXPECT_OK(table.SampleRowKeys());

  const std::string instance = "projects/example.com:p/instances/i";
  const std::string encoded = "projects%2Fexample.com%3Ap%2Finstances%2Fi";
  const std::vector<FakeService::Request> requests = service.requests();
  ASSERT_EQ(requests.size(), 8);
  EXPECT_EQ(requests[0].method, "/google.bigtable.admin.v2.BigtableTableAdmin/CreateTable");
  EXPECT_EQ(requests[0].headers.at("x-goog-request-params"), "parent=" + encoded);
  EXPECT_EQ(requests[0].headers.at("google-cloud-resource-prefix"), instance);
  EXPECT_EQ(requests[1].headers.at("x-goog-request-params"), "name=" + encoded + "%2Ftables%2Ft");
  EXPECT_GT(requests[1].timeout, 9min);
  for (const FakeService::Request& request : std::span(requests).subspan(2)) {
    SCOPED_TRACE(request.method);
    EXPECT_EQ(request.headers.at("x-goog-request-params"),
              "table_name=" + encoded + "%2Ftables%2Ft&app_profile_id=batch");
    EXPECT_EQ(request.headers.at("google-cloud-resource-prefix"), instance + "/tables/t");
    EXPECT_EQ(request.headers.at("bigtable-features"), "CAEgATABOAFwAQ==");
    EXPECT_NE(request.message.find("batch"), std::string::npos);
    EXPECT_GT(request.timeout, 0s);
    EXPECT_LT(request.timeout, 2min);
  }
}

TEST_F(ClientTest, RetriesOnlyWhatIsSafeToRepeat) {
  const auto apply = [&](Mutation mutation) {
    return [this, mutation = std::move(mutation)] { return table.Apply("r", mutation); };
  };
  const auto add = [](Mutation first) { return first.AddToCell("sum", "n", 1, At(1000)); };
  const std::function<absl::Status()> repeatable[] = {
      apply(Repeatable()),
      apply(Mutation().DeleteRow()),
      apply(add(Mutation().DeleteRow())),
      apply(add(Mutation().DeleteFamily("sum"))),
      apply(add(Mutation().DeleteColumn("sum", "n", {At(1000), At(2000)}))),
      [&] { return table.ReadRow("r").status(); },
      [&] { return table.SampleRowKeys().status(); },
      [&] { return table.GetSchema().status(); },
  };
  for (const auto& call : repeatable) {
    SCOPED_TRACE(&call - repeatable);
    service.Script({Failing(), {.status = absl::AbortedError("")}});
    EXPECT_OK(call());
    EXPECT_EQ(service.requests().size(), 3);
  }

  const std::function<absl::Status()> single[] = {
      apply(Repeatable().Set("f", "now", "v")),
      apply(add(Mutation().Set("f", "now", "v"))),
      [&] { return table.Increment("r", "f", "n", 1).status(); },
      [&] { return table.CheckAndMutate("r", {}, {.if_true = Repeatable()}).status(); },
      [&] { return table.DropRows(RowRange::All()); },
      [&] { return table.Alter(SchemaChange().DropFamily("f")); },
  };
  for (const auto& call : single) {
    SCOPED_TRACE(&call - single);
    service.Script({Failing()});
    const absl::Status status = call();
    EXPECT_STATUS(status, kUnavailable, kUnknownOutcome);
    EXPECT_TRUE(IsOutcomeUnknown(status));
    EXPECT_EQ(service.requests().size(), 1);
  }
}

TEST_F(ClientTest, ARefusalIsFinalAndCertainUnlessAnEarlierAttemptWasNot) {
  const Reply refusal = {.status = absl::NotFoundError("no such family")};
  service.Script({refusal});
  EXPECT_EQ(table.Apply("r", Repeatable()), refusal.status);
  service.Script({Failing(), refusal});
  EXPECT_STATUS(table.Apply("r", Repeatable()), kNotFound, kUnknownOutcome);
  service.Script({{.messages = {}}, {.messages = {"\xff"}}});
  EXPECT_STATUS(table.Apply("r", Repeatable()), kInternal, "one response");
  EXPECT_STATUS(table.ReadRow("r"), kInternal, "cannot be parsed");
}

TEST_F(ClientTest, RetriesBackOffAndEndWithTheTimeout) {
  table = Open({.timeout = 500ms});
  const std::function<bool()> calls[] = {
      [&] { return table.Apply("r", Repeatable()).ok(); },
      [&] { return table.ReadRows(RowRange::All()).begin()->ok(); },
      [&] { return table.BulkApply(std::vector<RowMutation>{{"r", Repeatable()}})[0].ok(); },
  };
  for (const auto& call : calls) {
    service.Script(std::vector(100, Failing()));
    EXPECT_FALSE(call());
    // The pauses are at least 5, 10, 20, 40, 80, 160 and 320 ms.
    EXPECT_LE(service.requests().size(), 7);
  }
}

TEST_F(ClientTest, ACallThatHangsEndsWithTheTimeout) {
  table = Open({.timeout = 500ms});
  service.Script({Hanging(), Hanging()});
  EXPECT_STATUS(table.Increment("r", "f", "n", 1), kDeadlineExceeded, kUnknownOutcome);
  service.Script({Hanging({Rows({"a"})}), Hanging(), Hanging()});
  EXPECT_TRUE(KeysText(table.ReadRows(RowRange::All())).starts_with("a error: DEADLINE_EXCEEDED"));
}

TEST_F(ClientTest, AWriteThatWasNeverSentSaysNothingOfItsOutcome) {
  table = Open({.timeout = 500ms, .connections = 2});
  EXPECT_OK(table.Apply("r", Repeatable()));
  service.Stop();
  // It is the turn of the connection that was never made.
  const absl::Status status = table.Increment("r", "f", "n", 1).status();
  EXPECT_STATUS(status, kUnavailable, "could not connect");
  EXPECT_EQ(status.ToString().find(kUnknownOutcome), std::string::npos);
  EXPECT_FALSE(IsOutcomeUnknown(status));
}

TEST_F(ClientTest, AnErrorThatMayHaveComeAfterTheWriteLeavesItsOutcomeUnknown) {
  service.Script({{.status = absl::ResourceExhaustedError("the response is too large")}});
  EXPECT_TRUE(IsOutcomeUnknown(table.Increment("r", "f", "n", 1).status()));
  // The server answers, but without the counter.
  service.Script({});
  EXPECT_TRUE(IsOutcomeUnknown(table.Increment("r", "f", "n", 1).status()));
  service.Script({{.status = absl::ResourceExhaustedError("")}});
  EXPECT_FALSE(IsOutcomeUnknown(table.ReadRow("r").status()));

  const std::vector<RowMutation> batch = {{"a", Repeatable()}, {"b", Repeatable()}};
  const absl::Status denied = absl::PermissionDeniedError("");
  service.Script({{{Answers({{0, Code::kResourceExhausted}})}, denied}});
  const std::vector<absl::Status> cut_short = table.BulkApply(batch);
  EXPECT_FALSE(IsOutcomeUnknown(cut_short[0]));
  EXPECT_TRUE(IsOutcomeUnknown(cut_short[1]));
  service.Script({{.status = denied}});
  EXPECT_EQ(table.BulkApply(batch), std::vector(2, denied));
}

TEST_F(ClientTest, AnImportIsInDoubtIfAnyOfItsWritesIs) {
  std::istringstream input(",f\n,q\na,1\nb,2\n");
  Importer importer = Must(Importer::Open(input, {.create_families = true}));
  // The table's schema, the new family, and the rows.
  service.Script({{{""}}, {{""}}, {{Answers({{0, Code::kNotFound}, {1, Code::kUnavailable}})}}});
  const ImportReport report = std::move(importer).Run(table);
  EXPECT_STATUS(report.status, kNotFound);
  EXPECT_TRUE(IsOutcomeUnknown(report.status));
}

TEST_F(ClientTest, AScanOutlastsTheTimeoutWhileItGetsFurther) {
  table = Open({.timeout = 500ms});
  service.Script({Failing({Rows({"a"})}), Failing({Rows({"b"})}), {{Rows({"c"})}}});
  RowReader reader = table.ReadRows(RowRange::All());
  ++reader.begin();
  std::this_thread::sleep_for(600ms);
  EXPECT_EQ(KeysText(std::move(reader)), "b c");
  EXPECT_EQ(service.requests().front().timeout, std::nullopt);
}

TEST_F(ClientTest, AScanResumesAfterTheLastWholeOrScannedRow) {
  service.Script(
      {Failing({Rows({"a", "c"}, "d")}), Failing({Rows({"d"}), ScannedTo("f")}), {{Rows({"x"})}}});
  const RowSet rows = RowSet::Keys({"x", "a"}).AddRange(RowRange::RightOpen("c", "h"));
  EXPECT_EQ(RowsText(table.ReadRows(rows, {.limit = 10})),
            "a{f:q@0=} c{f:q@0=} d{f:q@0=} x{f:q@0=}");
  EXPECT_EQ(Reads(), "a x [c,h) 10 | x (c,h) 8 | x (f,h) 7");

  service.Script({Failing({Rows({"g", "e"})}), {{Rows({"d"})}}});
  EXPECT_EQ(KeysText(table.ReadRows(RowRange::RightOpen("c", "h"), {.reversed = true})), "g e d");
  EXPECT_EQ(Reads(), "[c,h) 0 | [c,e) 0");
}

TEST_F(ClientTest, AScanWithNothingLeftAsksForNothing) {
  EXPECT_EQ(KeysText(table.ReadRows(RowSet())), "");
  EXPECT_EQ(KeysText(table.ReadRows(RowRange::Before(""))), "");
  EXPECT_EQ(KeysText(table.ReadRows(RowRange::All(), {.limit = 0})), "");
  EXPECT_EQ(Reads(), "");
  service.Script({Failing({Rows({"a"})}), Failing({Rows({"b"})})});
  EXPECT_EQ(KeysText(table.ReadRows(RowSet::Keys({"a"}))), "a");
  EXPECT_EQ(KeysText(table.ReadRows(RowSet::Keys({"b", "c"}), {.limit = 1})), "b");
  EXPECT_EQ(Reads(), "a 0 | b c 1");
}

TEST_F(ClientTest, AScanOfManyKeysTakesSeveralRequests) {
  RowSet rows;
  for (int i = 0; i < 1000; ++i) rows.AddKey(std::to_string(i) + std::string(1000, '.'));
  EXPECT_EQ(KeysText(table.ReadRows(rows)), "");
  int keys = 0;
  for (const v2::ReadRowsRequest& request : Sent<v2::ReadRowsRequest>()) {
    EXPECT_LT(request.ByteSizeLong() + kMaxFilterBytes, 512'000);
    keys += request.rows().row_keys_size();
  }
  EXPECT_EQ(keys, 1000);
}

TEST_F(ClientTest, LeavingAScanCancelsIt) {
  service.Script({Hanging({Rows({"a", "b"})})});
  EXPECT_OK(*table.ReadRows(RowRange::All()).begin());
  service.AwaitIdle();
}

TEST_F(ClientTest, AStopRequestEndsAScanWhateverItWaitsFor) {
  table = Open({.timeout = 24h});
  const auto stopped_scan = [&] {
    std::stop_source source;
    const std::jthread stopper([&] {
      std::this_thread::sleep_for(100ms);
      source.request_stop();
    });
    return table.ReadRows(RowRange::All(), {.stop = source.get_token()}).begin()->status();
  };
  service.Script({Hanging()});
  EXPECT_STATUS(stopped_scan(), kCancelled);
  service.Script(std::vector(100, Failing()));
  EXPECT_STATUS(stopped_scan(), kCancelled);
  service.Stop();
  EXPECT_STATUS(stopped_scan(), kCancelled);
}

TEST_F(ClientTest, FamiliesAreSortedWhateverTheirOrderOnTheWire) {
  v2::ReadRowsResponse response;
  AddCell(response, "r", "z");
  AddCell(response, "", "a").set_commit_row(true);
  service.Script(std::vector(2, Reply{{response.SerializeAsString()}}));
  EXPECT_EQ(CellsText(table.ReadRow("r")), "a:q@0= z:q@0=");
  EXPECT_EQ(RowsText(table.ReadRows(RowRange::All(), {.piece_bytes = 1})), "r{a:q@0=} r{z:q@0=}");
}

TEST_F(ClientTest, ABulkWriteRetriesOnlyTheEntriesThatFailedAndMayBeRepeated) {
  const std::vector<RowMutation> batch = {
      {"a", Repeatable()}, {"b", Repeatable()}, {"c", Mutation().Set("f", "now", "v")},
      {"d", Repeatable()}, {"e", {}},           {"f", Repeatable()}};
  service.Script({Failing({Answers({{3, Code::kNotFound}, {1, Code::kUnavailable}}),
                           Answers({{0, Code::kOk}, {2, Code::kUnavailable}, {99, Code::kOk}})}),
                  {{Answers({{1, Code::kOk}, {0, Code::kAborted}})}},
                  {{Answers({{0, Code::kOk}})}}});
  const std::vector<absl::Status> statuses = table.BulkApply(batch);
  EXPECT_EQ(Batches(), "abcdf | bf | b");
  EXPECT_OK(statuses[0]);
  EXPECT_OK(statuses[1]);
  EXPECT_STATUS(statuses[2], kUnavailable, kUnknownOutcome);
  EXPECT_STATUS(statuses[3], kNotFound);
  EXPECT_STATUS(statuses[4], kInvalidArgument, "empty");
  EXPECT_OK(statuses[5]);
}

TEST_F(ClientTest, ABulkWriteIsSplitByOperationsByBytesAndWhereOrderMatters) {
  const auto batches = [&](const std::vector<RowMutation>& entries) {
    service.Script({});
    for (const absl::Status& status : table.BulkApply(entries)) {
      EXPECT_STATUS(status, kInternal, "did not answer for this entry");
    }
    return Batches();
  };
  Mutation half;
  for (std::size_t i = 0; i < kMaxOperations / 2; ++i) half.DeleteRow();
  const Mutation small = Repeatable();
  EXPECT_EQ(batches({{"a", half}, {"b", half}, {"c", small}}), "ab | c");
  EXPECT_EQ(batches({{"a", small}, {"b", Repeatable(std::string(9 << 20, '.'))}, {"c", small}}),
            "a | b | c");
  EXPECT_EQ(batches({{"a", small}, {"a", small}, {"b", small}, {"a", small}, {"b", small}}),
            "ab | ab | a");
  const Mutation other = Mutation().Set("f", "q", "v", At(1000));
  const Mutation add = Mutation().AddToCell("sum", "n", 1, At(0));
  const Mutation erase = Mutation().DeleteRow();
  EXPECT_EQ(batches({{"a", small}, {"a", other}, {"a", add}, {"a", add}, {"a", erase}, {"a", add}}),
            "aaaa | a | a");
}

TEST_F(ClientTest, ABulkWriteGivesUpWholeOnceARequestRunsOutOfTime) {
  table = Open({.timeout = 500ms});
  service.Script(std::vector(100, Failing()));
  const std::vector<absl::Status> statuses =
      table.BulkApply(std::vector<RowMutation>(2, {"a", Repeatable()}));
  EXPECT_NE(statuses[0].ToString().find(kUnknownOutcome), std::string::npos);
  EXPECT_STATUS(statuses[1], kDeadlineExceeded, "not sent");
}

TEST_F(ClientTest, ListTablesFollowsPages) {
  const auto page = [](const std::string& name, const std::string& token) {
    wire::admin::ListTablesResponse response;
    response.add_tables()->set_name("projects/p/instances/i/tables/" + name);
    response.set_next_page_token(token);
    return Reply{{response.SerializeAsString()}};
  };
  const Database database = Must(ConnectTo(service.port()));
  service.Script({page("b", "more"), page("a", "")});
  EXPECT_EQ(Must(database.ListTables()), (std::vector<std::string>{"a", "b"}));
  EXPECT_EQ(Sent<wire::admin::ListTablesRequest>().back().page_token(), "more");
}

TEST_F(ClientTest, SplitKeysBecomeInitialSplits) {
  const Database database = Must(ConnectTo(service.port()));
  service.Script({});
  ASSERT_OK(database.CreateTable("t", {.split_keys = {"m", "d"}}));
  const auto request = Sent<wire::admin::CreateTableRequest>().at(0);
  ASSERT_EQ(request.initial_splits_size(), 2);
  EXPECT_EQ(request.initial_splits(0).key() + request.initial_splits(1).key(), "dm");
}

TEST_F(ClientTest, AnAdditionThatCouldCountTwiceIsRetriedWithItsToken) {
  std::set<std::string> tokens;
  for (Mutation mutation :
       {Mutation(), Mutation().DeleteFamily("f"), Mutation().DeleteColumn("sum", "other"),
        Mutation().DeleteColumn("sum", "n", {.end = At(1000)})}) {
    service.Script({Failing()});
    EXPECT_OK(table.Apply("r", mutation.AddToCell("sum", "n", 1, At(1000))));
    const std::vector<v2::MutateRowRequest> sent = Sent<v2::MutateRowRequest>();
    ASSERT_EQ(sent.size(), 2);
    EXPECT_EQ(sent[0].SerializeAsString(), sent[1].SerializeAsString());
    EXPECT_GE(sent[0].idempotency().token().size(), 8);
    EXPECT_GT(sent[0].idempotency().start_time().seconds(), 0);
    EXPECT_TRUE(tokens.insert(sent[0].idempotency().token()).second);
  }
}

TEST_F(ClientTest, RetriesThePassingFaultsThatShowAsInternal) {
  for (const char* message : {"stream terminated by RST_STREAM", "Received Rst Stream",
                              "Received unexpected EOS on DATA frame from server",
                              "Error in the Authentication backend"}) {
    service.Script({{.status = absl::InternalError(message)}});
    EXPECT_OK(table.ReadRow("r").status()) << message;
  }
  service.Script({{.status = absl::InternalError("a bug")}});
  EXPECT_STATUS(table.ReadRow("r"), kInternal);
}

TEST_F(ClientTest, RetryInfoAllowsAnyRetryAndCookiesGoBack) {
  const Reply busy = {.status = wire::WithRetryDelay(absl::ResourceExhaustedError("busy"), 30ms),
                      .trailers = {{"x-goog-cbt-cookie-routing", "west"}, {"other", "x"}}};
  const std::vector<RowMutation> batch = {{"r", Mutation().Set("f", "now", "v")}};
  const std::function<absl::Status()> calls[] = {
      [&] { return table.ReadRow("r").status(); },
      [&] { return table.CheckAndMutate("r", {}, {.if_true = Repeatable()}).status(); },
      [&] { return table.BulkApply(batch).front(); },
  };
  for (const auto& call : calls) {
    SCOPED_TRACE(&call - calls);
    service.Script({busy, {{&call == &calls[2] ? Answers({{0, Code::kOk}}) : ""}}});
    const auto start = std::chrono::steady_clock::now();
    EXPECT_OK(call());
    EXPECT_GE(std::chrono::steady_clock::now() - start, 30ms);
    const std::vector<FakeService::Request> requests = service.requests();
    ASSERT_EQ(requests.size(), 2);
    EXPECT_FALSE(requests[0].headers.contains("x-goog-cbt-cookie-routing"));
    EXPECT_EQ(requests[1].headers.at("x-goog-cbt-cookie-routing"), "west");
    EXPECT_FALSE(requests[1].headers.contains("other"));
  }
  service.Script({{.status = wire::WithRetryDelay(Down(), 24h)}});
  const absl::Status refused = table.Increment("r", "f", "n", 1).status();
  EXPECT_STATUS(refused, kUnavailable);
  EXPECT_FALSE(IsOutcomeUnknown(refused));
}

TEST_F(ClientTest, AnUpdateOfATableIsWaitedFor) {
  wire::admin::Operation operation;
  operation.set_name("operations/1");
  const std::string pending = operation.SerializeAsString();
  operation.set_done(true);
  wire::ToWire(absl::FailedPreconditionError("no"), *operation.mutable_error());
  service.Script({{{pending}}, {{pending}}, {{operation.SerializeAsString()}}});
  EXPECT_STATUS(table.Alter(SchemaChange().SetDeletionProtection(true)), kFailedPrecondition, "no");
  EXPECT_EQ(service.requests().back().method, "/google.longrunning.Operations/GetOperation");
}

// The responses of a change stream. A record's token is its key, and its watermark is its time.
struct StreamScript {
  using Response = v2::ReadChangeStreamResponse;

  static v2::StreamPartition Part(const RowRange& rows) {
    v2::StreamPartition partition;
    wire::ToWire(rows, *partition.mutable_row_range());
    return partition;
  }
  static std::string Initial(const RowRange& rows) {
    v2::GenerateInitialChangeStreamPartitionsResponse response;
    *response.mutable_partition() = Part(rows);
    return response.SerializeAsString();
  }
  static std::string Piece(Response::DataChange::Type type, const std::string& key, int time,
                           int offset, bool done) {
    Response response;
    Response::DataChange& change = *response.mutable_data_change();
    change.set_type(type);
    change.set_row_key(key);
    change.set_token(key);
    change.set_done(done);
    wire::ToWire(At(time), *change.mutable_commit_timestamp());
    wire::ToWire(At(time), *change.mutable_estimated_low_watermark());
    change.add_chunks()->mutable_mutation()->mutable_set_cell()->set_value("v");
    change.mutable_chunks(0)->mutable_chunk_info()->set_chunked_value_offset(offset);
    return response.SerializeAsString();
  }
  static std::string Change(const std::string& key, int time) {
    return Piece(Response::DataChange::USER, key, time, 0, true);
  }
  // Without `own`, the partition has reached the end time.
  static std::string Close(const std::optional<RowRange>& own = std::nullopt,
                           const RowRange& next = RowRange::All()) {
    Response response;
    Response::CloseStream& close = *response.mutable_close_stream();
    if (own) {
      *close.add_continuation_tokens()->mutable_partition() = Part(*own);
      *close.add_new_partitions() = Part(next);
    }
    return response.SerializeAsString();
  }
};

TEST_F(ClientTest, TheRecordsOfAllPartitionsComeInTheOrderOfTime) {
  using S = StreamScript;
  using DataChange = S::Response::DataChange;
  wire::admin::Table schema;
  schema.mutable_change_stream_config();
  const RowRange low = RowRange::Before("m");
  const RowRange high = RowRange::StartingAt("m");
  service.Script({{{schema.SerializeAsString()}},
                  {{S::Initial(low), S::Initial(high)}},
                  Failing({S::Change("a", 10), S::Piece(DataChange::USER, "b", 30, 0, false)}),
                  {{S::Change("x", 20), S::Piece(DataChange::GARBAGE_COLLECTION, "gc", 25, 0, true),
                    S::Close(high)}},
                  {{S::Piece(DataChange::USER, "b", 30, 0, false),
                    S::Piece(DataChange::CONTINUATION, "", 30, 1, true), S::Close(low)}},
                  {{S::Change("y", 28), S::Change("c", 40), S::Close()}}});
  std::string text;
  for (const auto& record : table.ReadChanges({.start = At(5), .follow = false})) {
    if (Must(record).kind == ChangeRecord::Kind::kHeartbeat) continue;
    absl::StrAppend(&text, record->key, "=", std::string(record->mutation.operations().at(0).value),
                    " ");
  }
  EXPECT_EQ(text, "a=v x=v y=v b=vv c=v ");
  const std::vector<FakeService::Request> requests = service.requests();
  ASSERT_EQ(requests.size(), 6);
  v2::ReadChangeStreamRequest request;
  ASSERT_TRUE(request.ParseFromString(requests[4].message));
  EXPECT_EQ(request.continuation_tokens().tokens(0).token(), "a");
  ASSERT_TRUE(request.ParseFromString(requests[5].message));
  EXPECT_EQ(request.continuation_tokens().tokens_size(), 2);
}

TEST_F(ClientTest, WhatTheServiceCannotDoIsRefusedByName) {
  const Database database = Must(ConnectTo(service.port()));
  service.Script({});
  EXPECT_STATUS(database.TakeSnapshot(), kUnimplemented, "TakeSnapshot");
  EXPECT_STATUS(database.BeginTransaction(), kUnimplemented, "BeginTransaction");
  EXPECT_STATUS(
      database.RunTransaction([](Transaction& /*transaction*/) { return absl::OkStatus(); }),
      kUnimplemented, "RunTransaction");
  EXPECT_STATUS(database.GetStatistics(), kUnimplemented, "GetStatistics");
  EXPECT_STATUS(database.Flush(), kUnimplemented, "Flush");
  EXPECT_STATUS(database.WaitForCompaction(), kUnimplemented, "WaitForCompaction");
  EXPECT_STATUS(table.Compact(), kUnimplemented, "Compact");
  EXPECT_STATUS(table.ListTablets(), kUnimplemented, "ListTablets");
  EXPECT_STATUS(table.ListHotRows(), kUnimplemented, "ListHotRows");
  EXPECT_STATUS(table.CurrentChangeToken(), kUnimplemented, "CurrentChangeToken");
  EXPECT_STATUS(table.DropRows(RowRange::Closed("a", "b")), kUnimplemented, "DropRows");
  EXPECT_STATUS(table.Alter(SchemaChange().SetStorage("f", {})), kUnimplemented, "SetStorage");
  EXPECT_STATUS(table.Alter(SchemaChange().SetChangeStream({}).DropFamily("f")), kUnimplemented,
                "two calls");
  EXPECT_STATUS(table.Alter(SchemaChange().SetKeyFormat("{n:int}")), kUnimplemented,
                "SetKeyFormat");
  EXPECT_TRUE(service.requests().empty());
}

// Google's conformance cases for ReadRows, which are in protobuf's JSON form.

using internal::JsonValue;

std::string TextOf(const JsonValue& object, std::string_view name, const char* absent = "") {
  const JsonValue* member = object.Find(name);
  return member != nullptr ? member->text : absent;
}

std::string BytesOf(const JsonValue& object, std::string_view name) {
  std::string bytes;
  EXPECT_TRUE(absl::Base64Unescape(TextOf(object, name), &bytes));
  return bytes;
}

std::span<const JsonValue> ListOf(const JsonValue& object, std::string_view name) {
  const JsonValue* member = object.Find(name);
  return member != nullptr ? member->children : std::span<const JsonValue>();
}

std::string ResponseOf(const JsonValue& json) {
  v2::ReadRowsResponse response;
  Chunk& chunk = *response.add_chunks();
  chunk.set_row_key(BytesOf(json, "rowKey"));
  if (json.Find("familyName")) chunk.mutable_family_name()->set_value(TextOf(json, "familyName"));
  if (json.Find("qualifier")) chunk.mutable_qualifier()->set_value(BytesOf(json, "qualifier"));
  chunk.set_timestamp_micros(std::stoll(TextOf(json, "timestampMicros", "0")));
  for (const JsonValue& label : ListOf(json, "labels")) chunk.add_labels(label.text);
  chunk.set_value(BytesOf(json, "value"));
  chunk.set_value_size(std::stoi(TextOf(json, "valueSize", "0")));
  if (json.Find("resetRow")) chunk.set_reset_row(TextOf(json, "resetRow") == "true");
  if (json.Find("commitRow")) chunk.set_commit_row(TextOf(json, "commitRow") == "true");
  return response.SerializeAsString();
}

std::string ResultOf(const JsonValue& json) {
  if (TextOf(json, "error") == "true") return "INTERNAL";
  return TextOf(json, "rowKey") + " " +
         CellText(TextOf(json, "familyName"), TextOf(json, "qualifier"),
                  At(std::stoll(TextOf(json, "timestampMicros", "0"))), TextOf(json, "value"),
                  TextOf(json, "label"));
}

std::vector<std::string> ResultsOf(RowReader rows) {
  std::vector<std::string> results;
  for (const absl::StatusOr<Row>& row : rows) {
    if (!row.ok()) results.push_back(absl::StatusCodeToString(row.status().code()));
    for (const Cell& cell : row.ok() ? row->cells() : std::span<const Cell>()) {
      results.push_back(
          std::string(row->key()) + " " +
          CellText(cell.family(), cell.qualifier(), cell.timestamp(), cell.value(), cell.label()));
    }
  }
  return results;
}

TEST_F(ClientTest, PassesGooglesConformanceCases) {
  std::ifstream file(WIDETABLE_SOURCE_DIR "/../shared/data/readrows.json");
  if (!file) GTEST_SKIP() << "there is no ../shared/data/readrows.json";
  std::string text(std::istreambuf_iterator<char>(file), {});
  std::erase(text, '\n');
  std::istringstream line(text);
  internal::LineReader lines(line);
  const JsonValue json = Must(internal::ReadJsonLine(lines)).value();
  ASSERT_EQ(ListOf(json, "readRowsTests").size(), 48);

  for (const JsonValue& test : ListOf(json, "readRowsTests")) {
    SCOPED_TRACE(TextOf(test, "description"));
    std::vector<std::string> responses;
    std::vector<std::string> expected;
    std::ranges::transform(ListOf(test, "chunks"), std::back_inserter(responses), ResponseOf);
    std::ranges::transform(ListOf(test, "results"), std::back_inserter(expected), ResultOf);
    // Messages that are run together parse as one, with all of their chunks.
    service.Script({{responses}, {{absl::StrJoin(responses, "")}}});
    EXPECT_EQ(ResultsOf(table.ReadRows(RowRange::All())), expected) << "a chunk in each response";
    EXPECT_EQ(ResultsOf(table.ReadRows(RowRange::All())), expected) << "in one response";
  }
}

}  // namespace
}  // namespace widetable::test
