// The stored databases of each format version. format_test.cc says how they are made.

#ifndef WIDETABLE_TESTS_DURABILITY_SPECIMENS_H_
#define WIDETABLE_TESTS_DURABILITY_SPECIMENS_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "support/simulated_machine.h"
#include "widetable/widetable.h"

namespace widetable::test {

// With an empty directory, and the sizes that the specimens were made with.
SimulatedMachine MachineForSpecimens();

std::filesystem::path PathOfSpecimen(std::uint32_t version);
// A machine whose database is a copy of that directory.
SimulatedMachine LoadSpecimen(const std::filesystem::path& directory);

// A line for each change record of the specimen's table "t", and for each of its parts.
std::vector<std::string> ChangeLines(const Database& database,
                                     const ChangeOptions& options = {.start = ChangeStart::kOldest,
                                                                     .follow = false});
// A line for each table, cell and change, and for what the index finds. It catches the index up.
std::vector<std::string> ContentLines(const Database& database);
// What ContentLines gave when the specimen was stored.
std::vector<std::string> StoredContentLines(std::uint32_t version);

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_DURABILITY_SPECIMENS_H_
