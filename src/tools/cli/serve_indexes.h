#ifndef WIDETABLE_TOOLS_CLI_SERVE_INDEXES_H_
#define WIDETABLE_TOOLS_CLI_SERVE_INDEXES_H_

#include <thread>

#include "widetable/database.h"

namespace widetable::cli {

// Runs an Indexer for each of the database's indexes, those that clients create later included, and
// warns of their errors. It ends when the result is destroyed.
std::jthread KeepIndexesUp(const Database& database);

}  // namespace widetable::cli

#endif  // WIDETABLE_TOOLS_CLI_SERVE_INDEXES_H_
