#include "support/small_database.h"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "common/base/ids.h"
#include "storage/engine/environment.h"
#include "storage/version/manifest.h"
#include "support/environments.h"
#include "support/fake_clock.h"
#include "support/model_filter.h"
#include "support/row_text.h"
#include "support/simulated_machine.h"
#include "support/status_matchers.h"
#include "widetable/byte_range.h"
#include "widetable/database.h"
#include "widetable/gc_rule.h"
#include "widetable/mutation.h"
#include "widetable/row.h"
#include "widetable/schema.h"
#include "widetable/table.h"

namespace widetable::test {
namespace {

std::string Key(int row) { return absl::StrFormat("row%02d", row); }

void WriteOlderRun(const Table& table) {
  for (int row = 0; row < 12; ++row) {
    Mutation cells = Mutation().Set("f", "q", std::string(9 * row, 'a')).Set("g", "q", Key(row));
    if (row % 4 == 0) cells.Set("g", "old", "v", At(row)).AddToCell("sum", "n", row, At(0));
    Must(table.Apply(Key(row), cells));
  }
  Mutation wide;
  for (int column = 0; column < 14; ++column) wide.Set("g", Key(column), "wide value", At(column));
  Must(table.Apply(Key(7), wide));
}

void WriteDeletes(const Table& table, int row) {
  Must(table.Apply(Key(row), Mutation().DeleteRow()));
  Must(table.Apply(Key(row + 1),
                   Mutation().DeleteFamily("f").DeleteColumn("g", "q", {.start = At(1)})));
  Must(table.Apply(Key(row + 3), Mutation().AddToCell("sum", "n", 1, At(0)).Set("g", "q", "new")));
  Must(table.DropRows(RowRange::Closed(Key(row + 4), Key(row + 4))));
}

std::vector<std::string> Scan(const Table& table, const ScanOptions& options) {
  std::vector<std::string> rows;
  for (const absl::StatusOr<Row>& row : table.ReadRows(RowRange::All(), options)) {
    Must(row.status());
    if (CellsText(table.ReadRow(row->key())) != CellsText(row)) {
      throw std::runtime_error("A scan and a point read differ at " + Escape(row->key()));
    }
    rows.push_back(Escape(row->key()) + " " + CellsText(row));
  }
  return rows;
}

}  // namespace

SimulatedMachine MakeSmallDatabase() {
  internal::Environment sizes = TinyEnvironment();
  sizes.file_shape = {.block_bytes = 64, .partition_blocks = 3, .large_value_bytes = 64};
  SimulatedMachine machine(sizes);
  // A database that made itself would draw its id at random.
  Must(machine.disk().CreateDirectory(SimulatedMachine::kDirectory));
  machine.disk().Replace(SimulatedMachine::PathOf(SimulatedMachine::kManifest),
                         internal::EncodeManifest({.database = kSmallDatabaseId}));

  const Database database = Must(machine.Open());
  const Storage apart{"apart", Compression::kNone};
  const Table table = Must(database.CreateTable(
      "t", {.families = {{.name = "f", .gc = GcRule::MaxVersions(1)},
                         {.name = "g", .storage = apart},
                         {.name = "sum", .aggregation = Aggregation::kSum, .storage = apart}}}));
  WriteOlderRun(table);
  Must(database.Flush());
  WriteDeletes(table, 1);
  Must(table.Alter(SchemaChange().SetGcRule(
      "f", GcRule::Union({GcRule::MaxVersions(2), GcRule::MaxAge(std::chrono::hours(1))}))));
  Must(database.Flush());
  WriteDeletes(table, 5);
  Must(database.CreateTable("u", {.families = {{.name = "f"}}}));
  Must(database.DropTable("u"));
  return machine.AfterProcessDeath();
}

void RequireConsistentAnswers(const Database& database) {
  for (const std::string& name : Must(database.ListTables())) {
    const Table table = Must(database.OpenTable(name));
    if (!std::ranges::equal(Scan(table, {}),
                            std::views::reverse(Scan(table, {.reversed = true})))) {
      throw std::runtime_error("A scan and a reversed scan differ in table " + name);
    }
  }
}

}  // namespace widetable::test
