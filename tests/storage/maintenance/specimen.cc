#include "storage/maintenance/specimen.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>

#include "absl/status/status.h"
#include "common/model/operation.h"
#include "storage/maintenance/maintenance.h"
#include "support/environments.h"
#include "support/model.h"
#include "support/operation.h"
#include "support/simulated_machine.h"
#include "support/status_matchers.h"
#include "widetable/maintenance.h"
#include "widetable/mutation.h"
#include "widetable/table.h"

namespace widetable::test {

Specimen::Specimen(uint64_t seed)
    : random_(seed),
      generator_(random_.Bits()),
      machine_(RandomTinyEnvironment(random_)),
      database_(Must(machine_.Open())),
      model_(machine_.clock()()) {}

void Specimen::Work(int operations, size_t most_bulk_entries) {
  for (int count = 0; count < operations; ++count) {
    if (random_.OneIn(15)) Must(database_.Flush());
    if (random_.OneIn(10)) machine_.executor().Step(random_.Below(2));
    if (random_.OneIn(10)) {
      machine_.clock().Advance(std::chrono::milliseconds(1));
      model_.AdvanceTo(machine_.clock()());
    }
    Operation operation = generator_.Next(model_);
    if (auto* bulk = std::get_if<BulkApply>(&operation.call)) {
      bulk->entries.resize(std::min(bulk->entries.size(), most_bulk_entries));
    }
    EXPECT_EQ(Describe(Perform(operation, database_)), Describe(model_.Perform(operation)));
  }
}

void Specimen::Vouch() {
  const Table table = Must(database_.OpenTable(tables().begin()->first));
  for (int commit = 0; commit < 2; ++commit) {
    Must(table.Apply("no such row", Mutation().DeleteRow(), {.sync = true}));
  }
}

std::string ProblemsIn(const SimulatedMachine& machine, const std::string& directory) {
  std::string text;
  for (const absl::Status& problem :
       Must(internal::Verify(directory, machine.environment())).problems) {
    EXPECT_STATUS(problem, kDataLoss);
    text += problem.ToString() + "\n";
  }
  return text;
}

ModelTables TablesIn(const SimulatedMachine& machine, const std::string& directory) {
  return Must(ReadTables(Must(machine.OpenAt(directory, {.read_only = true}))));
}

std::string Flipped(std::string bytes, size_t offset, int mask) {
  bytes.at(offset) = static_cast<char>(bytes.at(offset) ^ mask);
  return bytes;
}

}  // namespace widetable::test
