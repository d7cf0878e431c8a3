#include "durability/specimens.h"

#include <fstream>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "support/fake_clock.h"
#include "support/model.h"
#include "support/operation.h"
#include "support/row_text.h"
#include "support/status_matchers.h"
#include "widetable/index.h"

namespace widetable::test {
namespace {

std::string ReadFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

SimulatedMachine MachineForSpecimens() {
  SimulatedMachine machine({.file_shape = {.block_bytes = 256,
                                           .partition_blocks = 4,
                                           .large_value_bytes = 64,
                                           .training_bytes = 4096,
                                           .least_linked_bytes = 1},
                            .memtable_bytes = 1 << 20,
                            .cache_bytes = 1 << 20});
  Must(machine.disk().CreateDirectory(SimulatedMachine::kDirectory));
  Must(machine.disk().SyncDirectory("/"));
  return machine;
}

std::filesystem::path PathOfSpecimen(std::uint32_t version) {
  return absl::StrCat(WIDETABLE_SOURCE_DIR, "/tests/durability/format_", version);
}

SimulatedMachine LoadSpecimen(const std::filesystem::path& directory) {
  SimulatedMachine machine = MachineForSpecimens();
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    machine.disk().Replace(SimulatedMachine::PathOf(entry.path().filename().string()),
                           ReadFile(entry.path()));
  }
  return machine;
}

std::vector<std::string> ChangeLines(const Database& database, const ChangeOptions& options) {
  std::vector<std::string> lines;
  const Table table = Must(database.OpenTable("t"));
  for (const absl::StatusOr<ChangeRecord>& result : table.ReadChanges(options)) {
    const ChangeRecord record = Must(result);
    lines.push_back(absl::StrFormat("%d %s %s %s", static_cast<int>(record.kind),
                                    record.token.ToString(), record.key, Describe(record.rows)));
    for (const RowOperation& part : record.mutation.operations()) {
      lines.push_back(absl::StrFormat(
          "%d %s %s", static_cast<int>(part.kind), Describe(part.range),
          CellText(part.family, part.qualifier, part.timestamp.value_or(At(-1)), part.value)));
    }
    for (const SchemaChange::Step& step : record.schema_change.steps()) {
      lines.push_back(absl::StrFormat("%d %s", static_cast<int>(step.kind),
                                      Describe(TableSchema{.families = {step.family}})));
    }
  }
  return lines;
}

std::vector<std::string> ContentLines(const Database& database) {
  std::vector<std::string> lines;
  for (const auto& [name, table] : Must(ReadTables(database))) {
    lines.push_back(absl::StrCat("table ", name, " ", Describe(table.schema)));
    for (const auto& [key, row] : table.rows) {
      for (const auto& [column, versions] : row) {
        for (const auto& [time, value] : versions) {
          lines.push_back(
              absl::StrCat(key, " ", CellText(column.first, column.second, time, value)));
        }
      }
    }
  }
  for (const std::string& change : ChangeLines(database)) lines.push_back("change " + change);
  const Index index = Must(Index::Open(database, "users", "by-city"));
  lines.push_back("indexed " + KeysText(index.Query(ByteRange::All())));
  lines.push_back("long " + KeysText(index.Query(std::string(600, 'L'))));
  Must(index.CatchUp());
  lines.push_back("caught up " + KeysText(index.Query("Oslo")));
  for (const Index& other : Must(Index::List(database))) {
    const IndexSchema& schema = other.schema();
    if (schema.asynchronous) continue;
    lines.push_back(absl::StrCat(schema.name, schema.unique ? " unique " : " ",
                                 KeysText(other.Query(ByteRange::All()))));
  }
  return lines;
}

std::vector<std::string> StoredContentLines(std::uint32_t version) {
  return absl::StrSplit(ReadFile(PathOfSpecimen(version).concat(".txt")), '\n', absl::SkipEmpty());
}

}  // namespace widetable::test
