#ifndef WIDETABLE_CLOUD_SERVER_BACKUPS_H_
#define WIDETABLE_CLOUD_SERVER_BACKUPS_H_

#include <atomic>
#include <cstdint>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/wire/messages.h"
#include "common/base/mutex.h"
#include "widetable/database.h"
#include "widetable/timestamp.h"

namespace widetable::server {

// Bigtable's backups of single tables. Each is a hidden table of the same database, with a row in a
// catalog. They undo a mistake, but are lost with the disk. Thread-safe.
class Backups {
 public:
  struct Record {
    // Unique among the backups of all instances.
    std::string key;
    // The stored name of the table that it was made from, on which its rights depend.
    std::string table;
    wire::admin::Backup state;
  };

  explicit Backups(Database database) : database_(std::move(database)) {}

  // Copies `source`, which must not change, and returns the record once the backup is ready.
  absl::StatusOr<Record> Create(Record record, const Table& source, const std::stop_token& stop);
  // NotFound if there is none, or it has expired.
  absl::StatusOr<Record> Get(std::string_view key) const;
  absl::StatusOr<std::vector<Record>> List(std::string_view key_prefix) const;
  absl::StatusOr<Record> SetExpiry(std::string_view key, Timestamp time);
  absl::Status Delete(std::string_view key);

  // The table that holds a backup, as it is now. FailedPrecondition unless the backup is ready.
  absl::StatusOr<Table> Open(const Record& record) const;
  // Creates a table with the rows of `backup`. A failure drops it, so nobody may use it meanwhile.
  absl::StatusOr<Table> Restore(const Table& backup, std::string_view name,
                                const std::stop_token& stop);
  bool IsRestoring(std::string_view table);
  struct Restores {
    std::set<std::string, std::less<>> tables;  // Of those under way.
    std::uint64_t begun = 0;
  };
  Restores restores();

  // Deletes those that have expired, or that a crash has left unfinished.
  absl::Status Sweep();

 private:
  absl::StatusOr<std::vector<Record>> Read(const RowRange& keys) const;
  absl::Status Write(const Record& record) const;
  absl::Status Remove(std::string_view key) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Database database_;
  internal::Mutex mutex_;  // For changes of the catalog.
  std::set<std::string, std::less<>> unfinished_ ABSL_GUARDED_BY(mutex_);  // Their keys.
  internal::Mutex restoring_mutex_;
  Restores restoring_ ABSL_GUARDED_BY(restoring_mutex_);
  std::atomic<bool> restores_ = false;  // Whether there are any, so that a call takes no lock.
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_BACKUPS_H_
