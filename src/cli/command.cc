#include "cli/command.h"

#include <cstddef>
#include <filesystem>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cli/errors.h"
#include "widetable/database.h"
#include "widetable/table.h"

namespace widetable::cli {

absl::StatusOr<std::filesystem::path> Target::Directory() const {
  if (!directory_)
    return BadUsage("name the database's directory with --db DIR, or in WIDETABLE_DB");
  return *directory_;
}

absl::StatusOr<Database> Target::Open(Mode mode) {
  if (database_) return *database_;
  WT_CLI_ASSIGN(const std::filesystem::path directory, Directory());
  // The program ends soon, and a larger budget would only hold more unflushed rows.
  constexpr std::size_t kMemoryBudget = std::size_t{64} << 20;
  WT_CLI_ASSIGN(database_, Database::Open(directory, {.memory_budget = kMemoryBudget,
                                                      .create_if_missing = mode == Mode::kCreate,
                                                      .read_only = mode == Mode::kRead}));
  return *database_;
}

absl::StatusOr<Table> Target::OpenTable(std::string_view name, Mode mode) {
  WT_CLI_ASSIGN(const Database database, Open(mode));
  return database.OpenTable(name);
}

absl::Status Target::Close() { return database_ ? database_->Close() : absl::OkStatus(); }

}  // namespace widetable::cli
