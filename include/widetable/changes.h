// Change streams: what was written to a table, in the order of commits. See Table::ReadChanges.
#ifndef WIDETABLE_CHANGES_H_
#define WIDETABLE_CHANGES_H_

#include <chrono>
#include <compare>
#include <cstdint>
#include <iterator>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <variant>

#include "absl/base/attributes.h"
#include "absl/status/statusor.h"
#include "widetable/byte_range.h"
#include "widetable/internal/reader_iterator.h"
#include "widetable/mutation.h"
#include "widetable/schema.h"
#include "widetable/timestamp.h"

namespace widetable {

namespace internal {
struct Access;
class RecordStream;
}  // namespace internal

// A place between two records of a change stream. It stays valid across restarts, splits and
// merges, until its time is older than the retention or the stream is turned off. It also works in
// a backup or a standby that holds every commit before it, and nowhere else: if a power cut, a
// restore or a failover has taken such a commit back, the token is refused. Of two tokens that one
// cluster gave for one stream, the later is the greater.
class ChangeToken {
 public:
  // A token of no stream.
  ChangeToken() = default;

  // Reads what ToString wrote. InvalidArgument for anything else.
  static absl::StatusOr<ChangeToken> Parse(std::string_view text);
  // Letters, digits, "-" and "_".
  std::string ToString() const;

  // No record before it has a later commit time, and none after it an earlier one.
  Timestamp time() const { return place_.time; }

  friend auto operator<=>(const ChangeToken&, const ChangeToken&) = default;

 private:
  friend struct internal::Access;

  struct Place {
    std::uint64_t database = 0;
    std::uint32_t stream = 0;
    std::uint64_t commit = 0;
    std::uint32_t records = 0;  // How many of that commit's come before it.
    Timestamp time = {};
    std::uint64_t branch = 0;  // Of the database's history, which has that commit.
    // By how much `time` may be too late, if it came from a clock that was ahead.
    std::chrono::microseconds doubt{0};
    // With one primary, all clusters give a commit the same time, so these find the place in any.
    std::uint64_t lineage = 0;  // Names the table in all of them. Zero without replication.
    std::uint64_t term = 0;
    Timestamp last_record = {};

    friend auto operator<=>(const Place&, const Place&) = default;
  };

  Place place_;
};

// One change to a table, or a heartbeat. It owns its bytes.
struct ChangeRecord {
  enum class Kind : std::uint8_t {
    kMutation,      // `mutation` was applied to the row `key`.
    kDropRows,      // `rows` were dropped.
    kSchemaChange,  // `schema_change` was made to the table's schema.
    kHeartbeat,     // The reader has had every change so far.
  };

  Kind kind = Kind::kHeartbeat;
  // The commit's time. In a heartbeat, the low watermark: no later record has an earlier time,
  // within one opening of the database by a writer. A token always resumes
  // at the right record.
  Timestamp time = {};
  // The place just after this record.
  ChangeToken token = {};

  // Of the rest, only the fields of its kind have a meaning.
  std::string key = {};
  // Each Set in it has a timestamp. For CheckAndMutate it is the branch that was applied, and for
  // ReadModifyWrite it sets the new cells.
  Mutation mutation = {};
  RowRange rows = RowRange::All();
  SchemaChange schema_change = {};

  // The commit's place in the database's order of commits. A transaction's records have the same
  // number in the streams of all its tables. In a heartbeat, the last commit so far.
  std::uint64_t commit = 0;
  // Whether the reader has now had all its records of that commit, which come one after another.
  // True in a heartbeat.
  bool ends_commit = true;
};

enum class ChangeStart : std::uint8_t {
  kNow,     // With the first commit after the call.
  kOldest,  // With the oldest record that is retained.
};

// By default a reader starts now and never ends. For what is already there, pass
// {.start = ChangeStart::kOldest, .follow = false}.
struct ChangeOptions {
  // A Timestamp starts with the first commit at or after that time.
  std::variant<ChangeStart, Timestamp, ChangeToken> start = ChangeStart::kNow;
  // Leaves out changes to other rows, and cuts dropped ranges down to these.
  RowRange rows = RowRange::All();
  // Whether to wait for more once the reader has caught up. If not, its first heartbeat is its last
  // record. A snapshot and a read-only database never change, so their readers never wait.
  bool follow = true;
  // A heartbeat comes each time that the reader has caught up with new records, and this often
  // while it waits. At least 1 ms.
  std::chrono::milliseconds heartbeat_interval = std::chrono::seconds(5);
  // A stop request, from any thread, ends the reader with Cancelled, even while it waits.
  std::stop_token stop = {};
};

// The records of Table::ReadChanges, read one at a time as the loop asks for them:
//
//   for (const absl::StatusOr<ChangeRecord>& record : table.ReadChanges({.start = token})) {
//     if (!record.ok()) return record.status();
//     Use(*record);
//     token = record->token;
//   }
//
// A failure is the last element. Beside the errors listed at Table:
//   OutOfRange          Records that it should return next are no longer retained, or never were,
//                       or the token follows a commit that this database does not have.
//   InvalidArgument     The token is from another table or database.
//   FailedPrecondition  The table has no change stream.
//   Cancelled           A stop was requested.
//
// A record lasts until the reader advances: copy it to keep it. Between a record and the next
// heartbeat the reader keeps memory and files as a RowReader does. It is for one thread at a time.
//
// It makes one pass: begin() gives the current record, so a loop after a `break` sees that record
// again. Moving the reader invalidates its iterators, and leaves it ended.
class ChangeReader {
 public:
  using Iterator = internal::ReaderIterator<ChangeReader, ChangeRecord>;

  ChangeReader(ChangeReader&& other) noexcept;
  ChangeReader& operator=(ChangeReader&& other) noexcept;
  ~ChangeReader();

  Iterator begin() ABSL_ATTRIBUTE_LIFETIME_BOUND;
  static std::default_sentinel_t end() { return {}; }

 private:
  friend Iterator;
  friend class Table;
  explicit ChangeReader(absl::StatusOr<std::unique_ptr<internal::RecordStream>> stream);

  void Advance();

  std::unique_ptr<internal::RecordStream> stream_;  // Null after the end or a failure.
  absl::StatusOr<ChangeRecord> current_;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace widetable

#endif  // WIDETABLE_CHANGES_H_
