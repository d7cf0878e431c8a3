// Tools that work on a database's directory. Verify, Backup and Salvage change nothing in it, and
// may run beside its writer, in the same process or another: they see one moment of all its tables.
//
// Any thread may call them. A call that fails removes what it wrote. Unless every user may read the
// source, only its owner may read a destination. Besides the errors of a
// read-only Database::Open:
//   FailedPrecondition  `destination` is not empty.
//   InvalidArgument     `destination` is inside the database.
#ifndef WIDETABLE_MAINTENANCE_H_
#define WIDETABLE_MAINTENANCE_H_

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/byte_range.h"

namespace widetable {

struct VerifyReport {
  // A DataLoss that names the file, for each fault found. Empty if the database is sound.
  std::vector<absl::Status> problems = {};
  // What was checked. Indexes and change streams count only as files and bytes.
  std::uint64_t tables = 0;
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
  // What follows the last whole commit in the logs, and will be dropped. It was not known to be
  // synced, so it is most likely a write that a crash cut short. Always 0 beside a writer.
  std::uint64_t dropped_log_bytes = 0;
};

// Reads every byte that the database uses, and checks each checksum, order and reference. Damage
// goes in the report; an error means that the check could not be made.
absl::StatusOr<VerifyReport> Verify(const std::filesystem::path& directory);

struct BackupOptions {
  // Whether to make hard links to the sorted files where that is possible. Such a backup takes
  // little space and guards against mistakes, but damage to a file is then damage to both.
  bool link_files = false;
};

// The backup's sorted files. Those made of the writes that were still in the log count as copied.
struct BackupReport {
  std::uint64_t files_linked = 0;
  std::uint64_t files_copied = 0;
  std::uint64_t bytes = 0;
  // As in VerifyReport. They are not in the backup.
  std::uint64_t dropped_log_bytes = 0;
};

// Makes `destination`, which must be missing or empty, a database that holds every write that had
// returned before this call. Once this returns, the backup survives a power cut; one that was cut
// short does not open. Every byte of it is checked: DataLoss if the database is damaged.
absl::StatusOr<BackupReport> Backup(const std::filesystem::path& directory,
                                    const std::filesystem::path& destination,
                                    const BackupOptions& options = {});

// The sorted files that were copied.
struct RestoreReport {
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
};

// Verifies `backup`, and makes `destination`, which must be missing or empty, a copy of it that
// shares no file with it. DataLoss if the backup is damaged.
absl::StatusOr<RestoreReport> Restore(const std::filesystem::path& backup,
                                      const std::filesystem::path& destination);

// Rows that Salvage could not vouch for.
struct DamagedRange {
  enum class Outcome : std::uint8_t {
    kLost,     // Nothing of these rows could be read.
    kInDoubt,  // What was copied may lack cells, or hold ones that had been replaced or deleted.
  };

  // Empty where the damage hides whose rows were lost: whole tables may then be missing. A name
  // that begins with "_index." is an index's: drop that index in the copy, and create it again.
  std::string table = {};
  RowRange rows = RowRange::All();
  Outcome outcome = Outcome::kLost;
  // The DataLoss, which names the file.
  absl::Status cause = {};
};

struct IndexName {
  std::string table = {};
  std::string name = {};

  friend auto operator<=>(const IndexName&, const IndexName&) = default;
};

struct SalvageReport {
  std::uint64_t rows_copied = 0;
  // By table, then by first key; they may overlap. Every row outside them is exactly as it was.
  std::vector<DamagedRange> damage = {};
  // The tables whose change streams are off in the copy, since they or their streams were damaged.
  // Sorted.
  std::vector<std::string> stopped_streams = {};
  // As in VerifyReport. They are not in the copy.
  std::uint64_t dropped_log_bytes = 0;
  // Each synchronous index that is empty in the copy for the same reason.
  // Index::Ensure fills it again. Until then, a unique one does not know of the older rows. Sorted.
  std::vector<IndexName> emptied_indexes = {};
};

// Copies all that is readable of a damaged database to a new one at `destination`, which must be
// missing or empty. Damage goes in the report.
absl::StatusOr<SalvageReport> Salvage(const std::filesystem::path& directory,
                                      const std::filesystem::path& destination);

struct ResetClockOptions {
  // Go ahead even if the database has no record of a leap from the present time. Without such a
  // record, it cannot tell its own time being ahead from the system clock being behind.
  bool force = false;
};

struct ResetClockReport {
  // How far the database's time was ahead of the system clock. If it was not, nothing was changed.
  std::chrono::microseconds set_back{0};
  // The cells that were given an earlier timestamp.
  std::uint64_t cells_moved = 0;
  // As in VerifyReport.
  std::uint64_t dropped_log_bytes = 0;
};

// Sets the database's time back to the system clock's, after it has been written under a clock that
// was ahead. Make sure first that the system clock is right. The cells that were stamped by the
// wrong clock move back by as much, and keep their order; change streams and indexes follow.
//
// It changes the database, all at once or not at all, and is FailedPrecondition beside a writer, or
// if it needs `force`. AlreadyExists if a cell that is live again would break a unique index.
absl::StatusOr<ResetClockReport> ResetClock(const std::filesystem::path& directory,
                                            const ResetClockOptions& options = {});

}  // namespace widetable

#endif  // WIDETABLE_MAINTENANCE_H_
