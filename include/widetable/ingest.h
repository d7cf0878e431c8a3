#ifndef WIDETABLE_INGEST_H_
#define WIDETABLE_INGEST_H_

#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "widetable/mutation.h"

namespace widetable {

namespace internal {
class IngestBackend;
}  // namespace internal

class Table;

// Loads many rows into one table at once, from Table::BeginIngest. It writes them straight to
// sorted files, which takes less time than BulkApply and writes about half as many bytes.
//
//   absl::StatusOr<Ingest> ingest = table.BeginIngest();
//   for (...) status = ingest->Add(key, mutation);
//   status = ingest->Commit();
//
// Rows may come in any order and any number, and the memory budget holds. Nothing shows before
// Commit, and then everything does. Destroying an Ingest before that discards it, and so does a
// crash. Besides its final files, it needs temporary ones of about the uncompressed size of its
// mutations. After a crash or Database::Close, the next Open deletes those.
//
// It keeps its database open. One thread at a time may use it, and one that was moved from may only
// be assigned to or destroyed. Other reads and writes can go on meanwhile.
//
// Its calls return the errors listed for Table, and Aborted if the ingest must be started again.
// That happens if the system clock goes back, if a family is dropped or gets another GC rule, or if
// the change stream is turned on or off, which creating an asynchronous index may do. Adding a
// family may abort an ingest that deletes rows.
class Ingest {
 public:
  Ingest(Ingest&& other) noexcept;
  Ingest& operator=(Ingest&& other) noexcept;
  ~Ingest();

  // Adds a mutation of one row. Mutations of the same row apply in the order of these calls, after
  // every write that was made before Commit. A cell without a timestamp takes the time of this
  // call.
  //
  // A mutation that Table::Apply would refuse fails alone, and the ingest goes on. So does a
  // DeleteColumn whose time range has a start, in a family whose GcRule counts versions: that is
  // InvalidArgument. After any other error the ingest is discarded, and each later call returns it.
  absl::Status Add(std::string_view key, const Mutation& mutation);

  // Makes all the mutations visible atomically, and ends the ingest. Once it returns, they and all
  // earlier writes survive a power cut. A change stream gets a record for each mutation.
  //
  // Synchronous indexes change in the same instant. While this works out their entries, writes wait
  // if they fall between the ingest's first and last key, or set a column that is indexed as
  // unique. AlreadyExists, naming some of the rows, if two would have the same value in such a
  // column.
  absl::Status Commit();

 private:
  friend class Table;

  explicit Ingest(std::unique_ptr<internal::IngestBackend> backend);

  std::unique_ptr<internal::IngestBackend> backend_;
};

}  // namespace widetable

#endif  // WIDETABLE_INGEST_H_
