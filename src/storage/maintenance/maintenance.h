// The calls of widetable/maintenance.h, with the engine's seams.

#ifndef WIDETABLE_STORAGE_MAINTENANCE_MAINTENANCE_H_
#define WIDETABLE_STORAGE_MAINTENANCE_MAINTENANCE_H_

#include <filesystem>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "storage/engine/environment.h"
#include "widetable/maintenance.h"

namespace widetable::internal {

absl::StatusOr<VerifyReport> Verify(const std::filesystem::path& directory,
                                    const Environment& environment);

absl::StatusOr<BackupReport> Backup(const std::filesystem::path& directory,
                                    const std::filesystem::path& destination,
                                    const BackupOptions& options, const Environment& environment);

absl::StatusOr<RestoreReport> Restore(const std::filesystem::path& backup,
                                      const std::filesystem::path& destination,
                                      const Environment& environment);

absl::StatusOr<SalvageReport> Salvage(const std::filesystem::path& directory,
                                      const std::filesystem::path& destination,
                                      const Environment& environment);

absl::StatusOr<ResetClockReport> ResetClock(const std::filesystem::path& directory,
                                            const ResetClockOptions& options,
                                            const Environment& environment);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_MAINTENANCE_MAINTENANCE_H_
