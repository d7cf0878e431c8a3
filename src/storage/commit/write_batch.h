#ifndef WIDETABLE_STORAGE_COMMIT_WRITE_BATCH_H_
#define WIDETABLE_STORAGE_COMMIT_WRITE_BATCH_H_

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/ids.h"
#include "common/model/key_range.h"
#include "common/model/moment.h"
#include "common/model/mutation_packer.h"
#include "common/model/time.h"
#include "storage/changes/journal_format.h"
#include "storage/changes/stream_table.h"
#include "storage/commit/commit_record.h"
#include "storage/version/table_definition.h"
#include "widetable/mutation.h"
#include "widetable/schema.h"

namespace widetable::internal {

// The changes of one commit, to any number of tables. It is a plain value: filling it changes
// nothing in the database, and needs no lock.
//
// It has no time yet. Cells without a timestamp are stored with a tick, which is a number of
// microseconds, and get their timestamps when the commit is applied. Most batches use only tick 0.
// One that sets a column twice can advance the tick in between, so that both versions survive. For
// example, if a batch with the ticks 0, 1 and 2 is stamped at 1000, its cells get the timestamps
// 1000, 1001 and 1002, and the commit's time is 1002.
class WriteBatch {
 public:
  // The change records for one stream.
  struct StreamRecords {
    TableId source{};
    TableId stream{};
    bool in_milliseconds = false;
    std::string records = {};
  };

  // Changes take effect in the order in which they are added.
  void WriteRow(const TableDefinition& table, std::string_view key, const PackedMutation& mutation);
  // The same for a few bytes that go with a drop, and so must be allowed on a full disk.
  void WriteNote(const TableDefinition& table, std::string_view key,
                 const PackedMutation& mutation);
  // These two also make a record for the table's change stream, if it has one. `packed` is what
  // `mutation` comes to.
  void MutateRow(const TableDefinition& table, std::string_view key, const Mutation& mutation,
                 const PackedMutation& packed) {
    WriteRow(table, key, packed);
    if (table.stream || journal_) RecordMutation(table, key, mutation);
  }
  void DropRows(const TableDefinition& table, const KeyRange& range);
  void EditCatalog(const TableEdit& edit);
  // Only makes a change record.
  void RecordSchemaChange(const TableDefinition& table, const SchemaChange& change);

  // Makes the batch put an entry in `journal` for its later changes to replicated tables.
  void UseJournal(const TableDefinition& journal) {
    journal_ = {journal.id, journal.membership->self.origin, journal.membership->roster.version};
  }
  // Makes it write that entry even without such changes.
  void AddHeartbeat();
  // Writes an entry that is complete already.
  void WriteEntry(TableId journal, EntryId id, std::string_view bytes);

  void AdvanceTick() { span_ += kTick; }
  // The tick of the changes that are added now, which is also the greatest so far.
  Duration span() const { return span_; }

  bool empty() const { return record_.empty(); }
  // The changes so far. Until Finish, later changes only add to it.
  std::string_view payload() const { return empty() ? std::string_view() : PayloadOf(record_); }
  // What it will put in the log, more or less.
  size_t size() const;
  // The memory that it holds, more or less.
  size_t capacity() const;
  std::span<const StreamRecords> streams() const { return streams_; }
  // Whether it writes no row, and so is allowed on a full disk.
  bool only_frees_space() const { return !writes_rows_; }

  // Completes the batch for its place in the order: `commit` has the time of its last tick. Returns
  // the log record, which is room for a header and then the payload. Only Clear may follow.
  std::string& Finish(Moment commit);
  static std::string_view PayloadOf(std::string_view record);

  // Empties it, and keeps its memory.
  void Clear();

 private:
  struct JournalPlace {
    TableId table{};
    Origin origin{};
    GroupVersion version{};
  };
  struct JournalRecords {
    std::string table = {};
    bool in_milliseconds = false;
    std::string records = {};
  };

  // Null if the table's changes go in no entry.
  std::string* JournalRecordsFor(const TableDefinition& table);
  // Turns the ticks in `records` into offsets from the commit's time.
  void SetOffsets(std::string& records, bool in_milliseconds, Timestamp commit_time) const;
  void FinishEntry(Timestamp commit_time);
  void RecordMutation(const TableDefinition& table, std::string_view key, const Mutation& mutation);
  std::string& RecordsFor(const TableDefinition& table);
  // The record, with room made for its header.
  std::string& Record();

  std::string record_;
  std::vector<StreamRecords> streams_;
  std::optional<JournalPlace> journal_;
  std::vector<JournalRecords> journaled_;
  bool has_heartbeat_ = false;
  Duration span_{0};
  bool writes_rows_ = false;
  bool drops_after_rows_ = false;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_WRITE_BATCH_H_
