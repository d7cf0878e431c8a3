#include "maintenance/source.h"

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/directory.h"
#include "base/status.h"
#include "engine/budget.h"
#include "engine/environment.h"
#include "engine/recovery.h"
#include "widetable/database.h"

namespace widetable::internal {
namespace {

// Nothing is written to a log before a manifest lists it. That may be one that a live writer has
// saved since, so the manifest is read again.
absl::Status CheckUnlistedLog(const StoredDatabase& source, FileName log) {
  const absl::StatusOr<uint64_t> size = SizeOfFile(source.directory, log.ToString());
  if (absl::IsNotFound(size.status())) return absl::OkStatus();
  if (!size.ok() || *size == 0) return size.status();
  StoredDatabase latest(source.directory, source.budget, source.shape);
  WT_RETURN_IF_ERROR(LoadManifest(latest));
  if (log.id < latest.manifest.next_file) return absl::OkStatus();
  return Damaged(source.directory.PathOf(kManifestName), "it is older than " + log.ToString());
}

}  // namespace

absl::StatusOr<StoredDatabase> LockSource(const std::filesystem::path& directory,
                                          const Environment& environment) {
  WT_ASSIGN_OR_RETURN(Directory where, Directory::At(environment.file_system, directory));
  StoredDatabase source(std::move(where), Budget::Divide(Options().memory_budget, environment),
                        environment.file_shape);
  source.reaper->Stop();
  WT_RETURN_IF_ERROR(LockForReading(source));
  return source;
}

absl::Status CheckManifestIsCurrent(const StoredDatabase& source) {
  const Directory& directory = source.directory;
  WT_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                      directory.file_system->List(directory.path));
  for (const std::string& text : names) {
    const std::optional<FileName> name = FileName::Parse(text);
    if (name && name->kind == FileKind::kLog && name->id >= source.manifest.next_file) {
      WT_RETURN_IF_ERROR(CheckUnlistedLog(source, *name));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckReadersLock(const Directory& directory) {
  const absl::StatusOr<uint64_t> size = SizeOfFile(directory, kReadersName);
  if (absl::IsNotFound(size.status())) return absl::OkStatus();
  if (!size.ok() || *size == 0) return size.status();
  return Damaged(directory.PathOf(kReadersName), "it is not empty");
}

absl::Status CheckTableNames(const StoredDatabase& source) {
  std::set<std::string_view> names;
  for (const auto& table : source.view.tables) {
    if (names.insert(table->definition.name).second) continue;
    return Damaged(source.directory.PathOf(kManifestName),
                   "with its logs, it has two tables named " + Quote(table->definition.name));
  }
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> SizeOfFile(const Directory& directory, std::string_view name) {
  WT_ASSIGN_OR_RETURN(const auto file, directory.file_system->Open(directory.PathOf(name)));
  return file->Size();
}

}  // namespace widetable::internal
