#ifndef WIDETABLE_STORAGE_VERSION_MANIFEST_H_
#define WIDETABLE_STORAGE_VERSION_MANIFEST_H_

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "common/model/time.h"
#include "storage/clock/clock_watch.h"
#include "storage/file/directory.h"
#include "storage/file/format.h"
#include "storage/sstable/file_summary.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/view.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// The one file that says what a database consists of. docs/file-formats.md gives the bytes.
struct Manifest {
  DatabaseId database{};
  FileId next_file{1};
  Timestamp time_floor = kFirstTime;
  View view = {};  // Its memtables are not stored.
  // Present if the writer used the system clock.
  std::optional<ClockRecord> clock = std::nullopt;
  // These two are set by DecodeManifest.
  uint64_t stored_bytes = 0;
  uint32_t format_version = kFormatVersion;
};

std::string EncodeManifest(const Manifest& manifest);

// Makes the object for a file that a manifest lists.
using FileMaker =
    absl::FunctionRef<std::shared_ptr<const DataFile>(DatabaseId, FileId, DataFile::Seal)>;

absl::StatusOr<Manifest> DecodeManifest(std::string_view path, std::string_view bytes,
                                        FileMaker make_file);

// The two steps of replacing a directory's manifest. DraftManifest writes a temporary file and
// syncs the directory, which makes the names of all new files durable. InstallDraftManifest renames
// the draft into place. If that step fails, a crash may leave either the old or the new manifest.
absl::Status DraftManifest(const Directory& directory, std::string_view bytes);
absl::Status InstallDraftManifest(const Directory& directory);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_VERSION_MANIFEST_H_
