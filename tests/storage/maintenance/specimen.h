#ifndef WIDETABLE_TESTS_STORAGE_MAINTENANCE_SPECIMEN_H_
#define WIDETABLE_TESTS_STORAGE_MAINTENANCE_SPECIMEN_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "support/model.h"
#include "support/operation_generator.h"
#include "support/random.h"
#include "support/simulated_machine.h"
#include "widetable/database.h"

namespace widetable::test {

inline constexpr const char* kDirectory = SimulatedMachine::kDirectory;

// A database with a seeded history of writes, drops, schema changes, flushes and compactions.
class Specimen {
 public:
  explicit Specimen(uint64_t seed);

  // Goes on with the history.
  void Work(int operations, size_t most_bulk_entries = SIZE_MAX);
  // Syncs every commit, and adds one that changes nothing: so all that matter are vouched for.
  void Vouch();

  SimulatedMachine& machine() { return machine_; }
  const Database& database() const { return database_; }
  const ModelTables& tables() const { return model_.tables(); }

 private:
  Random random_;
  OperationGenerator generator_;
  SimulatedMachine machine_;
  Database database_;
  Model model_;
};

// What Verify finds in `directory`, a line for each problem.
std::string ProblemsIn(const SimulatedMachine& machine, const std::string& directory);

ModelTables TablesIn(const SimulatedMachine& machine, const std::string& directory);

std::string Flipped(std::string bytes, size_t offset, int mask = 0xFF);

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_STORAGE_MAINTENANCE_SPECIMEN_H_
