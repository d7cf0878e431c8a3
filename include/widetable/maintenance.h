// Tools that work on a database's directory. Verify, Backup and Salvage change nothing in it, and
// may run beside its writer, in the same process or another: they see one moment of all its tables.
//
// Any thread may call them. A call that fails removes what it wrote. Besides the errors of a
// read-only Database::Open:
//   FailedPrecondition  `destination` is not empty.
//   InvalidArgument     `destination` is inside the database.
#ifndef WIDETABLE_MAINTENANCE_H_
#define WIDETABLE_MAINTENANCE_H_

#include <cstdint>
#include <filesystem>
#include <string>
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
};

// Reads every byte that the database uses, and checks each checksum, order and reference. Damage
// goes in the report; an error means that the check could not be made.
absl::StatusOr<VerifyReport> Verify(const std::filesystem::path& directory);

// The backup's sorted files. Those made of the writes that were still in the log count as copied.
struct BackupReport {
  std::uint64_t files_linked = 0;
  std::uint64_t files_copied = 0;
  std::uint64_t bytes = 0;
};

// Makes `destination`, which must be missing or empty, a database that holds every write that had
// returned before this call. Once this returns, the backup survives a power cut; one that was cut
// short does not open. On the same file system its files are hard links, which cost no space and
// guard against mistakes, but not against a bad disk.
absl::StatusOr<BackupReport> Backup(const std::filesystem::path& directory,
                                    const std::filesystem::path& destination);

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

struct SalvageReport {
  std::uint64_t rows_copied = 0;
  // By table, then by first key; they may overlap. Every row outside them is exactly as it was.
  std::vector<DamagedRange> damage = {};
  // The tables whose change streams are off in the copy, since they or their streams were damaged.
  // Sorted.
  std::vector<std::string> stopped_streams = {};
};

// Copies all that is readable of a damaged database to a new one at `destination`, which must be
// missing or empty. Damage goes in the report.
absl::StatusOr<SalvageReport> Salvage(const std::filesystem::path& directory,
                                      const std::filesystem::path& destination);

}  // namespace widetable

#endif  // WIDETABLE_MAINTENANCE_H_
