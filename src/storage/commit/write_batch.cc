#include "storage/commit/write_batch.h"

#include <algorithm>
#include <utility>

#include "common/base/coding.h"
#include "common/model/fragment.h"
#include "storage/changes/records.h"
#include "storage/wal/log_format.h"

namespace widetable::internal {

void WriteBatch::WriteRow(const TableDefinition& table, std::string_view key,
                          const PackedMutation& mutation) {
  WriteNote(table, key, mutation);
  writes_rows_ = true;
}

void WriteBatch::WriteNote(const TableDefinition& table, std::string_view key,
                           const PackedMutation& mutation) {
  AppendRowChange(Record(), table.id, key, mutation, {span_, table.rules->in_milliseconds()});
}

void WriteBatch::DropRows(const TableDefinition& table, const KeyRange& range) {
  drops_after_rows_ |= writes_rows_;
  AppendRowsDropped(Record(), table.id, range);
  if (table.stream) AppendDropRecord(RecordsFor(table), range);
  if (std::string* records = JournalRecordsFor(table)) AppendDropRecord(*records, range);
}

void WriteBatch::AddHeartbeat() {
  Record();
  has_heartbeat_ = true;
}

void WriteBatch::WriteEntry(TableId journal, EntryId id, std::string_view bytes) {
  FragmentBuilder builder;
  AppendRowChange(Record(), journal, JournalKey(id),
                  {.fragment = PackRecords(bytes, id.time, builder)});
}

void WriteBatch::EditCatalog(const TableEdit& edit) {
  if (edit.definition) {
    AppendTableDefined(Record(), *edit.definition);
  } else {
    AppendTableDropped(Record(), edit.table);
  }
}

void WriteBatch::RecordSchemaChange(const TableDefinition& table, const SchemaChange& change) {
  if (table.stream) AppendSchemaRecord(RecordsFor(table), change);
}

size_t WriteBatch::size() const {
  size_t bytes = record_.size();
  for (const StreamRecords& stream : streams_) bytes += stream.records.size();
  for (const JournalRecords& table : journaled_) bytes += table.records.size();
  return bytes;
}

size_t WriteBatch::capacity() const {
  size_t bytes = record_.capacity();
  for (const StreamRecords& stream : streams_) bytes += stream.records.capacity();
  for (const JournalRecords& table : journaled_) bytes += table.records.capacity();
  return bytes;
}

std::string& WriteBatch::Finish(Moment commit) {
  // In a memtable, a drop hides only the rows of earlier commits. So the rows that this batch has
  // written and then dropped have to be taken out of it.
  if (drops_after_rows_) {
    std::string kept(kRecordHeaderBytes, '\0');
    AppendAllButDroppedRows(kept, payload());
    record_ = std::move(kept);
  }
  for (StreamRecords& stream : streams_) {
    if (stream.records.empty()) continue;
    SetOffsets(stream.records, stream.in_milliseconds, commit.time);
    FragmentBuilder builder;
    AppendRowChange(Record(), stream.stream, StreamKey(commit),
                    {.fragment = PackRecords(stream.records, commit.time, builder)});
  }
  if (has_heartbeat_ || !journaled_.empty()) FinishEntry(commit.time);
  if (span_ > Duration::zero()) {
    std::string span;
    AppendSpan(span, span_);
    Record().insert(kRecordHeaderBytes, span);
  }
  return record_;
}

void WriteBatch::SetOffsets(std::string& records, bool in_milliseconds,
                            Timestamp commit_time) const {
  if (!in_milliseconds && span_ == Duration::zero()) return;
  records = WithOffsets(records, [&](Duration tick) {
    return commit_time - CellStamping{tick, in_milliseconds}.CellTime(commit_time, span_);
  });
}

void WriteBatch::FinishEntry(Timestamp commit_time) {
  std::string entry = EntryHead{EntryHead::Kind::kRows, journal_->version}.Encode();
  for (JournalRecords& table : journaled_) {
    SetOffsets(table.records, table.in_milliseconds, commit_time);
    AppendSized(entry, table.table);
    AppendSized(entry, table.records);
  }
  WriteEntry(journal_->table, {commit_time, journal_->origin}, entry);
}

std::string_view WriteBatch::PayloadOf(std::string_view record) {
  return record.substr(kRecordHeaderBytes);
}

void WriteBatch::Clear() {
  ClearBuffer(record_);
  streams_.clear();
  journal_.reset();
  journaled_.clear();
  span_ = Duration::zero();
  writes_rows_ = drops_after_rows_ = has_heartbeat_ = false;
}

void WriteBatch::RecordMutation(const TableDefinition& table, std::string_view key,
                                const Mutation& mutation) {
  if (table.stream) AppendMutationRecord(RecordsFor(table), key, mutation, span_);
  if (std::string* records = JournalRecordsFor(table))
    AppendMutationRecord(*records, key, mutation, span_);
}

std::string* WriteBatch::JournalRecordsFor(const TableDefinition& table) {
  if (!journal_ || !IsReplicated(table.role)) return nullptr;
  const auto found = std::ranges::find(journaled_, table.name, &JournalRecords::table);
  if (found != journaled_.end()) return &found->records;
  return &journaled_.emplace_back(JournalRecords{table.name, table.rules->in_milliseconds()})
              .records;
}

std::string& WriteBatch::RecordsFor(const TableDefinition& table) {
  const auto found = std::ranges::find(streams_, table.stream->table, &StreamRecords::stream);
  if (found != streams_.end()) return found->records;
  return streams_
      .emplace_back(StreamRecords{table.id, table.stream->table, table.rules->in_milliseconds()})
      .records;
}

std::string& WriteBatch::Record() {
  constexpr size_t kFirstCapacity = 512;  // Spares a typical commit all regrowing.
  if (record_.empty()) {
    if (record_.capacity() < kFirstCapacity) record_.reserve(kFirstCapacity);
    record_.resize(kRecordHeaderBytes);
  }
  return record_;
}

}  // namespace widetable::internal
