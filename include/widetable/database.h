#ifndef WIDETABLE_DATABASE_H_
#define WIDETABLE_DATABASE_H_

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/schema.h"
#include "widetable/statistics.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"
#include "widetable/transaction.h"

namespace widetable {

namespace internal {
struct Access;
class DatabaseBackend;
class SnapshotBackend;
}  // namespace internal

struct Options {
  // Covers unflushed writes, the cache, indexes, Bloom filters and compaction. At least 8 MiB.
  // These are extra: rows returned; a few copies of a very large mutation or value while it is
  // written or compacted; what snapshots and readers keep; and, while Open recovers, whatever a
  // writer with a larger budget had not flushed.
  std::size_t memory_budget = std::size_t{256} << 20;

  // The source of commit times and of cells' ages. Any thread may call it. It must not call the
  // database, and must not own a handle to it. The system clock, which is the default, is
  // checked for leaps, so that a wrong one does no lasting harm: see docs/data-model.md. Any other
  // clock is trusted. When that steps back, time stands still until it catches up, even across a
  // restart, and what expires when it leaps forward stays gone.
  std::function<Timestamp()> clock = Now;

  // Whether to create a database where the directory is missing or empty. If not, that is NotFound.
  bool create_if_missing = true;

  // Opens the state of this moment, beside a writer if there is one, and changes no file. Time
  // stands still, as in a Snapshot, and writes are FailedPrecondition. While it is open, the writer
  // puts off deleting the files that it reads.
  bool read_only = false;

  // Told of background errors and other events, on any thread, perhaps on several at once. It must
  // be quick, must not call the database, and must not own a handle to it.
  std::function<void(const Event&)> on_event = nullptr;
};

// All of a database's tables at one moment, for repeatable reads. Time stands still in it, so its
// cells do not expire. It is cheap to take and to copy, and may be used by many threads at once.
//
// Until it and its tables are destroyed, it keeps that moment's memory and files; Statistics says
// how much. It never blocks a writer. One that was moved from may only be assigned to or destroyed.
class Snapshot {
 public:
  // A read-only handle to the table as it was. NotFound if it did not exist then, and
  // FailedPrecondition if the database is closed.
  absl::StatusOr<Table> OpenTable(std::string_view name) const;

 private:
  friend struct internal::Access;
  explicit Snapshot(std::shared_ptr<internal::SnapshotBackend> backend);

  std::shared_ptr<internal::SnapshotBackend> backend_;
};

// A handle to a directory of tables. It is cheap to copy, and may be used by many threads at once,
// but not in the child of a fork. One that was moved from may only be assigned to or destroyed. Its
// calls may return the errors listed at Table, and as there, the comments describe the embedded
// engine: docs/scaling-out.md lists what differs behind remote::Connect.
//
// The database closes when its last handle goes (tables, snapshots and readers included), or on
// Close(). The thread that destroys the last handle flushes, and learns of no error: call Close()
// to see one. Creating and dropping a table survive a power cut once they return.
class Database {
 public:
  // Opens the database in `directory`, recovering it if it was not closed.
  //   InvalidArgument     memory_budget is below kMinMemoryBudget, or clock is empty.
  //   NotFound            There is no database, and `options` do not allow creating one.
  //   FailedPrecondition  Another writer has it open, the directory holds something else, or a
  //                       newer version of widetable wrote it.
  //   DataLoss            It is damaged. Nothing was changed.
  static absl::StatusOr<Database> Open(const std::filesystem::path& directory,
                                       const Options& options = {});

  // A name is 1 to 50 of the characters a-z A-Z 0-9 - _ . and does not begin with "-", with "." or
  // with "_index.", which is kept for indexes. InvalidArgument for any other, or for a bad schema.
  // AlreadyExists if there is such a table.
  absl::StatusOr<Table> CreateTable(std::string_view name, const TableSchema& schema) const;

  // Creates the table, or those families of `schema` that it lacks, and leaves its other families
  // alone: safe at every start. Types, a key format, a change stream and deletion protection are
  // likewise added if they are missing, and never removed. A declared type replaces a noted one.
  //
  // FailedPrecondition, and no change, if the stored granularity, key format, a declared type, the
  // change stream's retention, or a family's rule, aggregation or storage differs. Table::Alter
  // changes those on purpose. The split keys and tablet settings are not compared.
  absl::StatusOr<Table> EnsureTable(std::string_view name, const TableSchema& schema) const;

  // NotFound if there is no such table.
  absl::StatusOr<Table> OpenTable(std::string_view name) const;

  // Their names, sorted. Indexes are not among them: see Index::List. Nor are the tables that a
  // server keeps for other instances: see widetable/server.h.
  absl::StatusOr<std::vector<std::string>> ListTables() const;

  // Deletes the table with its rows, its change stream and its indexes, all at once. Its handles
  // and theirs return NotFound from then on, even if another table takes its name. NotFound if
  // there is no such table, and FailedPrecondition if it has deletion protection.
  absl::Status DropTable(std::string_view name) const;

  // Holds every write that has returned.
  absl::StatusOr<Snapshot> TakeSnapshot() const;

  // Calls `function` with a new transaction, and commits that. After a conflict it does both again,
  // so the function must have no other effect that would be wrong to repeat. If it keeps
  // losing, other writers are made to wait for it, so that even a long one gets through.
  //
  // If the function returns an error, this rolls back and returns that error. DeadlineExceeded or
  // Cancelled if `options` end the retries. See Transaction::Commit for the other errors.
  absl::Status RunTransaction(const std::function<absl::Status(Transaction&)>& function,
                              const TransactionOptions& options = {}) const;

  // Starts a transaction that the caller commits. It is not retried, and never blocks a writer.
  absl::StatusOr<Transaction> BeginTransaction() const;

  // The figures of this moment; see statistics.h.
  absl::StatusOr<Statistics> GetStatistics() const;

  // Moves every write so far from memory to sorted files. They then survive a power cut.
  absl::Status Flush() const;

  // Returns once no flush, compaction, split or merge is running or due.
  absl::Status WaitForCompaction() const;

  // Flushes, stops background work and unlocks the directory. From then on, each call that can fail
  // is FailedPrecondition, and an unfinished reader ends with that. It may be called while other
  // threads use the database; a second Close does nothing. The database is closed even if this
  // returns an error; the next Open then recovers it from the log.
  absl::Status Close() const;

 private:
  friend struct internal::Access;
  explicit Database(std::shared_ptr<internal::DatabaseBackend> backend);

  std::shared_ptr<internal::DatabaseBackend> backend_;
};

}  // namespace widetable

#endif  // WIDETABLE_DATABASE_H_
