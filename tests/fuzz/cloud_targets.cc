// Addresses, grants, and what the client and the server make of each other's messages. No target
// connects to anything.

#include <string>
#include <string_view>
#include <vector>

#include "cloud/remote/address.h"
#include "cloud/remote/chunk_merger.h"
#include "cloud/wire/data.h"
#include "cloud/wire/schema.h"
#include "fuzz/targets.h"
#include "support/database_fixture.h"
#include "tools/cli/serve_grants.h"

namespace widetable::test {
namespace {

bool RunAddress(std::string_view input) {
  // Such a parameter would have a file of this machine read.
  if (input.find("_file") != std::string_view::npos) return false;
  return remote::Address::Parse(input, {}).ok();
}

Seeds ReadSeeds() {
  wire::v2::ReadRowsRequest request;
  *request.mutable_rows() =
      Must(wire::ToWire(RowSet().AddKey("k").AddRange(RowRange::Prefix("p")))).value();
  Must(wire::ToWire(
      Filter::Condition(Filter::Chain({Filter::Column("f", "q"), Filter::Latest(1)}),
                        Filter::Interleave({Filter::ValueRegex("a.*"), Filter::Label("l")}),
                        Filter::TimestampRange({At(1), At(9)})),
      *request.mutable_filter()));
  return {request.SerializeAsString()};
}

bool RunRead(std::string_view input) {
  static const auto* const test = [] {
    auto* made = new TestTable;
    Must(made->table.Apply("k", Mutation().Set("f", "q", "a", At(5)).Set("g", "", "")));
    return made;
  }();
  wire::v2::ReadRowsRequest request;
  if (!request.ParseFromString(std::string(input))) return false;
  const absl::StatusOr<RowSet> rows = wire::FromWire(request.rows());
  const absl::StatusOr<Filter> filter = wire::FromWire(request.filter());
  if (!rows.ok() || !filter.ok()) return false;
  for (const absl::StatusOr<Row>& row : test->table.ReadRows(*rows, {.filter = *filter})) {
    if (!row.ok()) return false;
  }
  return true;
}

Seeds WriteSeeds() {
  wire::v2::MutateRowRequest request;
  Must(wire::ToWire(Mutation()
                        .DeleteRow()
                        .Set("f", "q", "v")
                        .DeleteFamily("g")
                        .DeleteColumn("f", "p", {At(1), At(5)})
                        .AddToCell("sum", "n", 1, At(0)),
                    *request.mutable_mutations()));
  return {request.SerializeAsString()};
}

bool RunWrite(std::string_view input) {
  wire::v2::MutateRowRequest request;
  if (!request.ParseFromString(std::string(input))) return false;
  const absl::StatusOr<Mutation> mutation = wire::FromWire(request.mutations());
  return mutation.ok() && TestTable().table.Apply("k", *mutation).ok();
}

Seeds TableSeeds() {
  wire::admin::CreateTableRequest request;
  wire::ToWire({.families = {{"f", GcRule::Union({GcRule::MaxVersions(2),
                                                  GcRule::MaxAge(std::chrono::hours(1))})},
                             {"s", {}, Aggregation::kSum}},
                .split_keys = {"m"},
                .change_stream = ChangeStream(),
                .key_format = "{a}#{b}"},
               request);
  return {request.SerializeAsString()};
}

bool RunTable(std::string_view input) {
  wire::admin::CreateTableRequest request;
  if (!request.ParseFromString(std::string(input))) return false;
  const absl::StatusOr<TableSchema> schema = wire::FromWire(request);
  return schema.ok() && TestTable().database.CreateTable("u", *schema).ok();
}

Seeds ChunkSeeds() {
  wire::v2::ReadRowsResponse response;
  for (const char* key : {"a", "b"}) {
    remote::ChunkMerger::Chunk& first = *response.add_chunks();
    first.set_row_key(key);
    first.mutable_family_name()->set_value("f");
    first.mutable_qualifier()->set_value("q");
    first.set_value("half");
    first.set_value_size(8);
    remote::ChunkMerger::Chunk& last = *response.add_chunks();
    last.set_value("half");
    last.set_commit_row(true);
  }
  return {response.SerializeAsString()};
}

bool RunChunks(std::string_view input) {
  wire::v2::ReadRowsResponse response;
  if (!response.ParseFromString(std::string(input))) return false;
  remote::ChunkMerger merger(/*reversed=*/false, /*piece_bytes=*/4);
  std::string last;
  for (const remote::ChunkMerger::Chunk& chunk : response.chunks()) {
    if (!merger.Add(chunk).ok()) return false;
    for (Row row; merger.has_row(); last = row.key()) {
      merger.TakeRow(row);
      Require(row.key() >= last, "Rows come in order");
    }
  }
  return merger.CheckEnd().ok();
}

}  // namespace

std::vector<FuzzTarget> CloudTargets() {
  return {{"address",
           [] {
             return Seeds{"widetable://a:1,[::1]:2?routing=any&affinity=row",
                          "bigtable://p/i?app_profile=x"};
           },
           RunAddress},

          {"grants",
           [] { return Seeds{"# A comment\n3f9a07 read,write t prefix=dev\\x20 family=m\n"}; },
           [](std::string_view input) { return cli::ParseGrants(input).ok(); }},
          {"read_request", ReadSeeds, RunRead},
          {"write_request", WriteSeeds, RunWrite},
          {"table_request", TableSeeds, RunTable},
          {"chunks", ChunkSeeds, RunChunks}};
}

}  // namespace widetable::test
