#include "tools/cli/command.h"

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "widetable/database.h"
#include "widetable/remote.h"
#include "widetable/statistics.h"
#include "widetable/table.h"

namespace widetable::cli {
namespace {

// Any scheme counts, so that a misspelt one does not become a directory.
bool IsUrl(std::string_view address) { return address.find("://") != std::string_view::npos; }

absl::StatusOr<Database> Connect(std::string_view url) {
#ifdef WIDETABLE_HAS_GRPC
  return remote::Connect(url);
#else
  return Failure("%s is a URL, and this widetable was built without gRPC", InQuotes(url));
#endif
}

// These events can change what a command answers, so its user must hear of them.
void WarnOf(const Event& event) {
  if (event.kind == Event::Kind::kLogTailDropped || event.kind == Event::Kind::kClockLeapt ||
      event.kind == Event::Kind::kClockBehind) {
    Tell("warning: " + event.message);
  }
}

}  // namespace

absl::StatusOr<std::string> Target::Address() const {
  if (!address_) return BadUsage("name the database's directory with --db DIR, or in WIDETABLE_DB");
  if (address_->empty()) return BadUsage("the name of a database's directory cannot be empty");
  if (IsUrl(*address_)) return *address_;
  std::error_code error;
  std::filesystem::path path = std::filesystem::absolute(*address_, error);
  if (!error) path = std::filesystem::weakly_canonical(path, error);
  return error ? *address_ : path.string();
}

bool Target::is_url() const { return address_ && IsUrl(*address_); }

bool Target::is_bigtable() const { return address_ && address_->starts_with("bigtable://"); }

absl::StatusOr<std::filesystem::path> Target::Directory() const {
  WT_CLI_ASSIGN(const std::string address, Address());
  if (IsUrl(address))
    return BadUsage("this command works on a directory, and %s is a URL", InQuotes(address));
  return std::filesystem::path(*address_);
}

absl::StatusOr<Database> Target::Open(Mode mode, std::size_t memory_budget) {
  if (database_) return *database_;
  WT_CLI_CHECK(Address().status());
  const Options options = {.memory_budget = memory_budget,
                           .create_if_missing = mode == Mode::kCreate,
                           .read_only = mode == Mode::kRead,
                           .on_event = WarnOf};
  WT_CLI_ASSIGN(database_,
                IsUrl(*address_) ? Connect(*address_) : Database::Open(*address_, options));
  return *database_;
}

absl::StatusOr<Table> Target::OpenTable(std::string_view name, Mode mode) {
  WT_CLI_ASSIGN(const Database database, Open(mode));
  return database.OpenTable(name);
}

absl::Status Target::Close() {
  return database_ ? std::exchange(database_, std::nullopt)->Close() : absl::OkStatus();
}

}  // namespace widetable::cli
