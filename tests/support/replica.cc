#include "support/replica.h"

#include <chrono>

#include "support/simulated_machine.h"
#include "support/status_matchers.h"

namespace widetable::test {

std::vector<Family> FirstFamiliesOfStreamedTables() {
  const GcRule young = GcRule::MaxAge(std::chrono::milliseconds(8));
  return {{.name = "a", .gc = GcRule::Intersection({young, GcRule::MaxVersions(2)})},
          {.name = "b", .gc = GcRule::MaxVersions(3)},
          {.name = "cc", .gc = young, .aggregation = Aggregation::kSum}};
}

ReplayResult ReplayStreams(const Database& database, const ModelTables& tables,
                           const std::vector<Family>& first_families) {
  ReplayResult result;
  for (auto [name, source] : tables) {
    if (!source.schema.change_stream) continue;
    source.schema.change_stream.reset();
    TableSchema first = source.schema;
    first.families = first_families;

    SimulatedMachine machine({.memtable_bytes = 1 << 20, .cache_bytes = 1 << 20});
    machine.clock().Set(Timestamp());
    const Database replica = Must(machine.Open());
    const Table table = Must(replica.CreateTable(name, first));
    ChangeReader records = Must(database.OpenTable(name))
                               .ReadChanges({.start = ChangeStart::kOldest, .follow = false});
    for (const absl::StatusOr<ChangeRecord>& record : records) {
      Must(record.status());
      machine.clock().Set(record->time);
      Must(table.ApplyChange(*record));
      ++result.records;
    }
    result.difference = FirstDifference({{name, source}}, Must(ReadTables(replica)));
    // Spares it the work of closing.
    machine.disk().Intercept([](const FileOperation& /*operation*/) { return Fault::kIoError; });
    if (!result.difference.empty()) break;
  }
  return result;
}

}  // namespace widetable::test
