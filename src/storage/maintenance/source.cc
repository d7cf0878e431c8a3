#include "storage/maintenance/source.h"

#include <filesystem>
#include <set>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/status.h"
#include "storage/engine/budget.h"
#include "storage/engine/environment.h"
#include "storage/engine/recovery.h"
#include "storage/file/directory.h"
#include "widetable/database.h"

namespace widetable::internal {

absl::StatusOr<StoredDatabase> LockSource(const std::filesystem::path& directory,
                                          const Environment& environment) {
  WT_ASSIGN_OR_RETURN(Directory where, Directory::At(environment.file_system, directory));
  StoredDatabase source(std::move(where), Budget::Divide(Options().memory_budget, environment),
                        environment.file_shape);
  source.reaper->Stop();
  WT_RETURN_IF_ERROR(PinAllFiles(source));
  return source;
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

}  // namespace widetable::internal
