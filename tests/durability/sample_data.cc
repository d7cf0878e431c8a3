#include "durability/sample_data.h"

#include <random>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "support/status_matchers.h"

namespace widetable::test {
namespace {

std::string SampleValue(int number) {
  std::minstd_rand random(static_cast<std::uint32_t>(number + 1) * 2654435761U);
  std::string value(kSampleValueBytes, '\0');
  for (char& byte : value) byte = static_cast<char>(random() >> 12);
  return value;
}

}  // namespace

Table EnsureSampleTable(const Database& database, const GcRule& gc) {
  return Must(database.EnsureTable("t", {.families = {{.name = "f", .gc = gc}}}));
}

std::string SampleKey(int number) { return absl::StrFormat("%06d", number); }

Mutation SampleMutation(int number) { return Mutation().Set("f", "q", SampleValue(number)); }

absl::Status WriteSampleRow(const Table& table, int number, const WriteOptions& options) {
  return table.Apply(SampleKey(number), SampleMutation(number), options);
}

void WriteSampleRows(const Table& table, int begin, int end, const WriteOptions& options) {
  for (int number = begin; number < end; ++number) Must(WriteSampleRow(table, number, options));
}

void WriteSampleRuns(const Database& database, int runs, int rows_per_run) {
  const Table table = EnsureSampleTable(database);
  for (int run = 0; run < runs; ++run) {
    WriteSampleRows(table, run * rows_per_run, (run + 1) * rows_per_run);
    Must(database.Flush());
  }
}

std::string SampleRows(const Database& database) {
  const absl::StatusOr<Table> table = database.OpenTable("t");
  return table.ok() ? SampleRows(*table) : table.status().ToString();
}

std::string SampleRows(const Table& table) {
  std::vector<std::pair<int, int>> spans;
  for (const absl::StatusOr<Row>& row : table.ReadRows(RowRange::All())) {
    if (!row.ok()) return row.status().ToString();
    const int number = std::stoi(std::string(row->key()));
    if (row->Find("f", "q") != SampleValue(number)) return "wrong";
    if (spans.empty() || spans.back().second + 1 != number) spans.emplace_back(number, number);
    spans.back().second = number;
  }
  return absl::StrJoin(spans, " ", absl::PairFormatter("-"));
}

std::string FirstRows(int count) { return count == 0 ? "" : absl::StrFormat("0-%d", count - 1); }

int CountOfFirstRows(const std::string& rows) {
  if (rows.empty()) return 0;
  int last = 0;
  return rows.starts_with("0-") && absl::SimpleAtoi(rows.substr(2), &last) ? last + 1 : -1;
}

}  // namespace widetable::test
