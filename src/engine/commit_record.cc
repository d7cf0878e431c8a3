#include "engine/commit_record.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/coding.h"
#include "base/hash.h"
#include "base/ids.h"
#include "model/fragment.h"
#include "model/fragment_check.h"
#include "model/key_range.h"
#include "model/mutation_packer.h"
#include "model/time.h"
#include "tablet/table_definition.h"
#include "tablet/view.h"
#include "wal/timeline.h"

namespace widetable::internal {
namespace {

enum class Change : uint8_t { kRow = 1, kRowsDropped, kTableDefined, kTableDropped };

constexpr uint8_t kIsPlain = 1;
constexpr uint8_t kHasRowTombstone = 2;

TableId ReadTableId(ByteReader& in) { return static_cast<TableId>(in.Varint(UINT32_MAX - 1)); }

void ReplayRow(ByteReader& in, View& view) {
  const TableId table = ReadTableId(in);
  const std::string_view key = in.Sized();
  const uint64_t flags = in.Varint(kIsPlain | kHasRowTombstone);
  const PackedMutation mutation{(flags & kHasRowTombstone) != 0,
                                {in.Sized(), in.Sized(), ReadTime(in), (flags & kIsPlain) != 0}};
  if (!in.ok() || !CheckRowKey(key).ok() || !IsWellFormed(mutation.fragment)) return in.Fail();
  if (view.Find(table) != nullptr) view.memtables.front()->Apply(table, HashedKey(key), mutation);
}

// The writer forgets retired rules as soon as a flush or a compaction has applied them, and no
// manifest may have recorded that job. So a logged definition adds retired rules, and removes none.
void ReplayDefinition(TableDefinition logged, View& view) {
  if (const TableState* table = view.Find(logged.id)) {
    std::vector<RetiredRules> retired = table->definition.retired;
    for (RetiredRules& rules : logged.retired) {
      if (retired.empty() || rules.change.sequence > retired.back().change.sequence) {
        retired.push_back(std::move(rules));
      }
    }
    logged.retired = std::move(retired);
  }
  view.Define(std::move(logged));
}

}  // namespace

void AppendRowChange(std::string& out, TableId table, std::string_view key,
                     const PackedMutation& mutation) {
  const Fragment& fragment = mutation.fragment;
  AppendUpTo(out, 1 + 6 * kMaxVarintBytes + key.size() + fragment.size(), [&](char* next) {
    next = StoreFixed(next, Change::kRow);
    next = StoreVarint(next, Number(table));
    next = StoreSized(next, key);
    next = StoreVarint(
        next, (fragment.plain ? kIsPlain : 0) | (mutation.deletes_row ? kHasRowTombstone : 0));
    next = StoreSized(next, fragment.layout);
    next = StoreSized(next, fragment.data);
    return StoreVarint(next, Micros(fragment.base));
  });
}

void AppendRowsDropped(std::string& out, TableId table, const KeyRange& range) {
  AppendFixed(out, Change::kRowsDropped);
  AppendVarint(out, Number(table));
  AppendRange(out, range);
}

void AppendTableDefined(std::string& out, const TableDefinition& table) {
  AppendFixed(out, Change::kTableDefined);
  table.AppendTo(out);
}

void AppendTableDropped(std::string& out, TableId table) {
  AppendFixed(out, Change::kTableDropped);
  AppendVarint(out, Number(table));
}

bool ReplayCommit(Moment commit, std::string_view payload, View& view) {
  view.memtables.front()->Begin(commit);
  // A manifest has the tables as they were when it was written, which may be ahead of its files.
  const bool news = commit.sequence > view.catalog_changed;
  ByteReader in(payload);
  while (!in.empty()) {
    const auto change = in.Fixed<Change>();
    if (change == Change::kRow) {
      ReplayRow(in, view);
    } else if (change == Change::kRowsDropped) {
      const TableId table = ReadTableId(in);
      const KeyRange range = ReadRange(in);
      if (in.ok()) view.memtables.front()->Drop(table, range);
    } else if (change == Change::kTableDefined) {
      TableDefinition table = TableDefinition::Read(in);
      if (!in.ok() || !news) continue;
      ReplayDefinition(std::move(table), view);
      view.catalog_changed = commit.sequence;
    } else if (change == Change::kTableDropped) {
      const TableId table = ReadTableId(in);
      if (!in.ok() || !news) continue;
      view.Drop(table);
      view.catalog_changed = commit.sequence;
    } else {
      in.Fail();
    }
  }
  return in.ok();
}

}  // namespace widetable::internal
