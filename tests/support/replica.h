// Checks that change streams tell all that happened to their tables.
#ifndef WIDETABLE_TESTS_SUPPORT_REPLICA_H_
#define WIDETABLE_TESTS_SUPPORT_REPLICA_H_

#include <cstdint>
#include <string>
#include <vector>

#include "support/model.h"
#include "widetable/database.h"

namespace widetable::test {

// The families with which OperationGenerator creates a table that has a change stream. A replay has
// to begin with them, since a table's creation makes no record.
std::vector<Family> FirstFamiliesOfStreamedTables();

struct ReplayResult {
  // The first way in which a replica differs from its source. Empty if none does.
  std::string difference = {};
  std::uint64_t records = 0;
};

// Replays each stream of `database` into an empty table, with the clock at each record's commit
// time, and compares that with `tables`, which is what ReadTables gave for the database.
ReplayResult ReplayStreams(
    const Database& database, const ModelTables& tables,
    const std::vector<Family>& first_families = FirstFamiliesOfStreamedTables());

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_REPLICA_H_
