#include "storage/commit/commit_record.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "common/base/arena.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/base/status.h"
#include "common/model/fragment.h"
#include "common/model/fragment_check.h"
#include "storage/memtable/drop_index.h"
#include "storage/wal/log_format.h"

namespace widetable::internal {
namespace {

enum class ChangeKind : uint8_t { kRow = 1, kRowsDropped, kTableDefined, kTableDropped, kSpan };

// The flags of a row.
constexpr uint8_t kIsPlain = 1;
constexpr uint8_t kHasRowTombstone = 2;
constexpr uint8_t kTakesCommitTime = 4;  // The fragment's base is then its tick.
constexpr uint8_t kInMilliseconds = 8;
constexpr uint8_t kCollectsOlder = 16;
constexpr uint8_t kAllRowFlags = 31;

absl::Status Malformed(std::string_view path) { return Damaged(path, "a commit is malformed"); }

// Reads the changes of a payload one by one. After Next, only the fields that belong to that kind
// of change are meaningful.
class PayloadReader {
 public:
  // `path` is for messages.
  explicit PayloadReader(std::string_view payload, std::string_view path = {})
      : in_(payload), path_(path) {}

  // False at the end, and if the change is malformed.
  bool Next() {
    if (in_.empty()) return false;
    kind = in_.Fixed<ChangeKind>();
    if (kind == ChangeKind::kRow) [[likely]] {
      ReadRow();
    } else {
      ReadOther();
    }
    return in_.ok();
  }

  absl::Status status() const {
    if (in_.ok() || !error_.ok()) return error_;
    return Malformed(path_);
  }
  std::string_view rest() const { return in_.rest(); }

  ChangeKind kind = ChangeKind::kRow;
  TableId table{};
  std::string_view key;
  PackedMutation mutation;
  CellStamping stamping;
  KeyRange range;
  std::optional<TableDefinition> definition;
  Duration span{0};

 private:
  void ReadRow() {
    table = ReadTableId(in_);
    key = in_.Sized();
    const uint64_t flags = in_.Varint(kAllRowFlags);
    mutation = {(flags & kHasRowTombstone) != 0,
                {in_.Sized(), in_.Sized(), ReadTime(in_), (flags & kIsPlain) != 0},
                (flags & kTakesCommitTime) != 0,
                (flags & kCollectsOlder) != 0};
    stamping = {mutation.fragment.base.time_since_epoch(), (flags & kInMilliseconds) != 0};
  }

  void ReadOther() {
    if (kind == ChangeKind::kRowsDropped) {
      table = ReadTableId(in_);
      range = ReadRange(in_);
    } else if (kind == ChangeKind::kTableDefined) {
      absl::StatusOr<TableDefinition> read = TableDefinition::Read(path_, in_);
      error_ = read.status();
      if (!read.ok()) return in_.Fail();
      table = read->id;
      definition = *std::move(read);
    } else if (kind == ChangeKind::kTableDropped) {
      table = ReadTableId(in_);
      definition.reset();
    } else if (kind == ChangeKind::kSpan) {
      span = Duration(in_.Varint(INT64_MAX));
    } else {
      in_.Fail();
    }
  }

  ByteReader in_;
  std::string_view path_;
  absl::Status error_;  // Of a definition.
};

// ApplyCommit takes a commit on trust, so one that was read from a file is checked first.
absl::Status CheckCommit(std::string_view path, const Commit& commit) {
  PayloadReader change(commit.payload, path);
  while (change.Next()) {
    if (change.span > commit.moment.time.time_since_epoch()) return Malformed(path);
    if (change.kind != ChangeKind::kRow) continue;
    Fragment& fragment = change.mutation.fragment;
    if (change.mutation.takes_commit_time) {
      if (change.stamping.tick > change.span) return Malformed(path);
      fragment.base = change.stamping.CellTime(commit.moment.time, change.span);
    }
    if (!CheckRowKey(change.key).ok() || !IsWellFormed(fragment)) return Malformed(path);
  }
  return change.status();
}

}  // namespace

void AppendRowChange(std::string& out, TableId table, std::string_view key,
                     const PackedMutation& mutation, CellStamping stamping) {
  const Fragment& fragment = mutation.fragment;
  uint64_t flags = (fragment.plain ? kIsPlain : 0) | (mutation.deletes_row ? kHasRowTombstone : 0) |
                   (mutation.collects_older ? kCollectsOlder : 0);
  if (mutation.takes_commit_time) {
    flags |= kTakesCommitTime | (stamping.in_milliseconds ? kInMilliseconds : 0);
  }
  AppendUpTo(out, 1 + 6 * kMaxVarintBytes + key.size() + fragment.size(), [&](char* next) {
    next = StoreFixed(next, ChangeKind::kRow);
    next = StoreVarint(next, Number(table));
    next = StoreSized(next, key);
    next = StoreVarint(next, flags);
    next = StoreSized(next, fragment.layout);
    next = StoreSized(next, fragment.data);
    return StoreVarint(next,
                       mutation.takes_commit_time ? stamping.tick.count() : Micros(fragment.base));
  });
}

void AppendRowsDropped(std::string& out, TableId table, const KeyRange& range) {
  AppendFixed(out, ChangeKind::kRowsDropped);
  AppendVarint(out, Number(table));
  AppendRange(out, range);
}

void AppendTableDefined(std::string& out, const TableDefinition& table) {
  AppendFixed(out, ChangeKind::kTableDefined);
  table.AppendTo(out);
}

void AppendTableDropped(std::string& out, TableId table) {
  AppendFixed(out, ChangeKind::kTableDropped);
  AppendVarint(out, Number(table));
}

void AppendSpan(std::string& out, Duration span) {
  AppendFixed(out, ChangeKind::kSpan);
  AppendVarint(out, span.count());
}

void AppendAllButDroppedRows(std::string& out, std::string_view payload) {
  // Each change gets its position as a sequence.
  Arena arena(std::make_shared<ChunkPool>(0, 0));
  DropIndex drops;
  Sequence position{};
  for (PayloadReader change(payload); change.Next(); position = After(position)) {
    if (change.kind == ChangeKind::kRowsDropped)
      drops.Add(arena, change.table, change.range, position);
  }
  position = {};
  for (PayloadReader change(payload); change.Next(); position = After(position)) {
    const std::string_view bytes = payload.substr(0, payload.size() - change.rest().size());
    payload = change.rest();
    const bool dropped = change.kind == ChangeKind::kRow &&
                         drops.Find(change.table, change.key, kLastSequence) > position;
    if (!dropped) out.append(bytes);
  }
}

void ForEachWrite(std::string_view payload,
                  absl::FunctionRef<void(TableId, std::string_view key)> row,
                  absl::FunctionRef<void(TableId, const KeyRange&)> range) {
  for (PayloadReader change(payload); change.Next();) {
    if (change.kind == ChangeKind::kRow) row(change.table, change.key);
    if (change.kind == ChangeKind::kRowsDropped) range(change.table, change.range);
  }
}

void ApplyUnfinished(std::string_view payload, Timestamp time, Memtable& memtable) {
  memtable.Begin({After(memtable.last()), time});
  for (PayloadReader change(payload); change.Next();) {
    if (change.kind == ChangeKind::kRow) {
      if (change.mutation.takes_commit_time)
        change.mutation.fragment.base = change.stamping.CellTime(time, Duration::zero());
      memtable.Apply(change.table, HashedKey(change.key), change.mutation);
    } else if (change.kind == ChangeKind::kRowsDropped) {
      // A drop hides only the rows of lower sequences.
      memtable.Begin({After(memtable.last()), time});
      memtable.Drop(change.table, change.range);
    }
  }
}

void ApplyCommit(const Commit& commit, Memtable& memtable, CatalogEditor edit_catalog) {
  memtable.Begin({commit.moment.sequence, commit.age_time});
  memtable.CountLogged(kRecordHeaderBytes + commit.payload.size());
  std::vector<TableEdit> edits;
  for (PayloadReader change(commit.payload); change.Next();) {
    if (change.kind == ChangeKind::kRow) [[likely]] {
      if (change.mutation.takes_commit_time) {
        change.mutation.fragment.base = change.stamping.CellTime(commit.moment.time, change.span);
      }
      memtable.Apply(change.table, HashedKey(change.key), change.mutation);
    } else if (change.kind == ChangeKind::kRowsDropped) {
      memtable.Drop(change.table, change.range);
    } else if (change.kind != ChangeKind::kSpan) {
      edits.push_back({change.table, std::move(change.definition)});
    }
  }
  if (!edits.empty()) edit_catalog(commit.moment.sequence, edits);
}

absl::Status ReplayCommit(std::string_view path, const Commit& commit, View& view) {
  WT_RETURN_IF_ERROR(CheckCommit(path, commit));
  ApplyCommit(commit, *view.memtables.front(), std::bind_front(&View::EditCatalog, &view));
  return absl::OkStatus();
}

}  // namespace widetable::internal
