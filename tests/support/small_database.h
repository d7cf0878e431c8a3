// A database of a few kilobytes that uses every part of the file formats.

#ifndef WIDETABLE_SUPPORT_SMALL_DATABASE_H_
#define WIDETABLE_SUPPORT_SMALL_DATABASE_H_

#include "common/base/ids.h"
#include "support/simulated_machine.h"
#include "widetable/database.h"

namespace widetable::test {

inline constexpr internal::DatabaseId kSmallDatabaseId{42};

// Its table "t" has a file with a compressed section and an uncompressed one, several index
// partitions, large values and a row that spans blocks; a second file with tombstones of each kind;
// a dropped range and a retired rule. Its process died with commits of each kind in the log, all
// synced. Every call makes the same bytes, but for the random id of the history's branch.
SimulatedMachine MakeSmallDatabase();

// Throws unless scans in both directions and point reads all succeed, and agree with each other.
void RequireConsistentAnswers(const Database& database);

}  // namespace widetable::test

#endif  // WIDETABLE_SUPPORT_SMALL_DATABASE_H_
