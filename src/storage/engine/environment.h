// The seams of the embedded engine. Database::Open uses the defaults; tests replace them.
#ifndef WIDETABLE_STORAGE_ENGINE_ENVIRONMENT_H_
#define WIDETABLE_STORAGE_ENGINE_ENVIRONMENT_H_

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "common/base/executor.h"
#include "storage/clock/commit_clock.h"
#include "storage/file/file_system.h"
#include "storage/sstable/file_shape.h"
#include "widetable/database.h"

namespace widetable::internal {

struct Environment {
  std::shared_ptr<FileSystem> file_system = PosixFileSystem();
  // Serves one open database at a time.
  std::shared_ptr<Executor> executor = NewThreadExecutor();
  FileShape file_shape = {};
  // When a memtable is full, and the size of the cache. By default, shares of the memory budget.
  std::optional<size_t> memtable_bytes = std::nullopt;
  std::optional<size_t> cache_bytes = std::nullopt;
  // By default, as many as the cores and the budget allow.
  std::optional<size_t> compaction_threads = std::nullopt;
  // These two stand in for the operating system's clocks, unless Options::clock is the user's own.
  TimeSource system_time = SystemTime();
};

absl::StatusOr<Database> OpenDatabase(const std::filesystem::path& directory,
                                      const Options& options, const Environment& environment);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_ENGINE_ENVIRONMENT_H_
