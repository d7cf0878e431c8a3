#include "engine/commit_record.h"

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "base/coding.h"
#include "base/hash.h"
#include "model/fragment.h"
#include "model/fragment_check.h"
#include "wal/log_format.h"

namespace widetable::internal {
namespace {

enum class ChangeKind : uint8_t { kRow = 1, kRowsDropped, kTableDefined, kTableDropped, kSpan };

// The flags of a row.
constexpr uint8_t kIsPlain = 1;
constexpr uint8_t kHasRowTombstone = 2;
constexpr uint8_t kTakesCommitTime = 4;  // The fragment's base is then its tick.
constexpr uint8_t kInMilliseconds = 8;
constexpr uint8_t kAllRowFlags = 15;

// Reads the changes of a payload in turn. Of its fields, those that the last change has are set.
class PayloadReader {
 public:
  explicit PayloadReader(std::string_view payload) : in_(payload) {}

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

  bool ok() const { return in_.ok(); }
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
  void ReadTable() { table = static_cast<TableId>(in_.Varint(UINT32_MAX - 1)); }

  void ReadRow() {
    ReadTable();
    key = in_.Sized();
    const uint64_t flags = in_.Varint(kAllRowFlags);
    mutation = {(flags & kHasRowTombstone) != 0,
                {in_.Sized(), in_.Sized(), ReadTime(in_), (flags & kIsPlain) != 0},
                (flags & kTakesCommitTime) != 0};
    stamping = {mutation.fragment.base.time_since_epoch(), (flags & kInMilliseconds) != 0};
  }

  void ReadOther() {
    if (kind == ChangeKind::kRowsDropped) {
      ReadTable();
      range = ReadRange(in_);
    } else if (kind == ChangeKind::kTableDefined) {
      definition = TableDefinition::Read(in_);
      table = definition->id;
    } else if (kind == ChangeKind::kTableDropped) {
      ReadTable();
      definition.reset();
    } else if (kind == ChangeKind::kSpan) {
      span = Duration(in_.Varint(INT64_MAX));
    } else {
      in_.Fail();
    }
  }

  ByteReader in_;
};

// A flush or a compaction forgets retired rules as soon as it has applied them, and no manifest may
// have recorded that job. So a commit's definition adds retired rules, and removes none.
void ApplyDefinition(TableDefinition definition, View& view) {
  if (const TableState* table = view.Find(definition.id)) {
    std::vector<RetiredRules> retired = table->definition.retired;
    for (RetiredRules& rules : definition.retired) {
      if (retired.empty() || rules.change.sequence > retired.back().change.sequence) {
        retired.push_back(std::move(rules));
      }
    }
    definition.retired = std::move(retired);
  }
  view.Define(std::move(definition));
}

void ApplyCatalogChanges(const Commit& commit, View& view) {
  // A manifest has the tables as they were when it was written, which may be ahead of its files.
  if (commit.moment.sequence <= view.catalog_changed) return;
  view.catalog_changed = commit.moment.sequence;
  for (PayloadReader change(commit.payload); change.Next();) {
    if (change.kind == ChangeKind::kTableDropped) view.Drop(change.table);
    if (change.kind != ChangeKind::kTableDefined) continue;
    ApplyDefinition(*std::move(change.definition), view);
    view.PruneRetired(change.table);
  }
}

}  // namespace

void AppendRowChange(std::string& out, TableId table, std::string_view key,
                     const PackedMutation& mutation, CellStamping stamping) {
  const Fragment& fragment = mutation.fragment;
  uint64_t flags = (fragment.plain ? kIsPlain : 0) | (mutation.deletes_row ? kHasRowTombstone : 0);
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

void AppendAllButRows(std::string& out, std::string_view payload, TableId table,
                      const KeyRange& range) {
  for (PayloadReader change(payload); change.Next(); payload = change.rest()) {
    if (change.kind == ChangeKind::kRow && change.table == table && range.Contains(change.key))
      continue;
    out.append(payload.substr(0, payload.size() - change.rest().size()));
  }
}

bool IsWellFormed(const Commit& commit) {
  PayloadReader change(commit.payload);
  while (change.Next()) {
    if (change.span > commit.moment.time.time_since_epoch()) return false;
    if (change.kind != ChangeKind::kRow) continue;
    Fragment& fragment = change.mutation.fragment;
    if (change.mutation.takes_commit_time) {
      if (change.stamping.tick > change.span) return false;
      fragment.base = change.stamping.CellTime(commit.moment.time, change.span);
    }
    if (!CheckRowKey(change.key).ok() || !IsWellFormed(fragment)) return false;
  }
  return change.ok();
}

void ApplyCommit(const Commit& commit, Memtable& memtable, ViewEditor edit_view) {
  memtable.Begin({commit.moment.sequence, commit.age_time});
  memtable.CountLogged(kRecordHeaderBytes + commit.payload.size());
  bool changes_catalog = false;
  for (PayloadReader change(commit.payload); change.Next();) {
    if (change.kind == ChangeKind::kRow) [[likely]] {
      if (change.mutation.takes_commit_time) {
        change.mutation.fragment.base = change.stamping.CellTime(commit.moment.time, change.span);
      }
      memtable.Apply(change.table, HashedKey(change.key), change.mutation);
    } else if (change.kind == ChangeKind::kRowsDropped) {
      memtable.Drop(change.table, change.range);
    } else if (change.kind != ChangeKind::kSpan) {
      changes_catalog = true;
    }
  }
  if (changes_catalog) edit_view([&](View& view) { ApplyCatalogChanges(commit, view); });
}

bool ReplayCommit(const Commit& commit, View& view) {
  if (!IsWellFormed(commit)) return false;
  ApplyCommit(commit, *view.memtables.front(),
              [&](absl::FunctionRef<void(View&)> edit) { edit(view); });
  return true;
}

}  // namespace widetable::internal
