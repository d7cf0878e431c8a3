#include "storage/transaction/read_set.h"

#include <algorithm>
#include <utility>

#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::internal {

size_t ScanProgress::bytes() const {
  size_t bytes = 0;
  for (const RowRange& range : ranges)
    bytes += sizeof(range) + range.start().size() + range.end().value_or("").size();
  return bytes;
}

void ReadSet::AddTable(const TableState& table) {
  if (std::ranges::find(tables_, &table) == tables_.end()) tables_.push_back(&table);
}

void ReadSet::AddScan(std::shared_ptr<const ScanProgress> scan) {
  if (scans_.size() > 2 * scans_kept_) {
    const auto ended = [](const auto& earlier) { return earlier.use_count() == 1; };
    for (const auto& earlier : scans_) {
      if (ended(earlier)) Fold(*earlier);
    }
    std::erase_if(scans_, ended);
    scans_kept_ = scans_.size();
    scan_bytes_ = 0;
    for (const auto& open : scans_) scan_bytes_ += open->bytes();
  }
  scans_.push_back(std::move(scan));
  scan_bytes_ += scans_.back()->bytes();
}

void ReadSet::Finish() {
  for (const auto& scan : scans_) Fold(*scan);
  scans_.clear();
  keys_.Sort();
}

void ReadSet::Fold(const ScanProgress& scan) {
  if (scan.through == "") return;
  const std::string after = Successor(scan.through.value_or(""));
  KeyRange reached;
  if (scan.through) reached = scan.reversed ? KeyRange{*scan.through} : KeyRange{"", after};
  for (const RowRange& range : scan.ranges)
    keys_.Add(scan.table, KeyRange::Of(range).Intersect(reached));
}

absl::Status ReadSet::CheckTables(const View& current) const {
  for (const TableState* then : tables_) {
    const TableState* now = current.Find(then->id());
    if (now != nullptr && now->definition.revision == then->definition.revision) continue;
    return absl::AbortedError(Sprintf("table %s was %s during the transaction",
                                      Quote(then->definition.name),
                                      now == nullptr ? "dropped" : "altered"));
  }
  return absl::OkStatus();
}

absl::Status ReadSet::CheckTime(Timestamp read_at, const Stamp& stamp) const {
  if (stamp.now > valid_until_) {
    return absl::AbortedError(
        "a cell that the transaction read has expired since. If that keeps happening, leave the "
        "oldest cells out with Filter::TimestampRange");
  }
  // Cells that had expired may be back.
  if (depends_on_time_ && stamp.now < read_at)
    return absl::AbortedError("the clock went back during the transaction");
  return absl::OkStatus();
}

absl::Status ReadSet::CheckKeys(const View& current, Sequence snapshot, const WriteHistory& history,
                                const WriteHistory::Watcher& watcher, const RangeLock* lock) const {
  if (keys_.empty()) return absl::OkStatus();
  if (lock != nullptr && lock->held() && lock->keys().Covers(keys_)) return absl::OkStatus();
  if (!history.IsCompleteAfter(snapshot, watcher)) {
    return absl::AbortedError(
        "so much was written during the transaction that its reads can no longer be checked; "
        "use RunTransaction, or a larger memory_budget");
  }
  const std::optional<WriteHistory::Conflict> conflict = history.FindAfter(snapshot, keys_);
  if (!conflict) return absl::OkStatus();
  const TableDefinition& table = current.Find(conflict->table)->definition;
  if (table.index != nullptr) {
    return absl::AbortedError(
        Sprintf("another commit has changed a part of the index %s that the transaction read",
                Quote(table.index->name)));
  }
  return absl::AbortedError(
      Sprintf("another commit has written to table %s at %s, on which the transaction depends",
              Quote(table.name), Quote(conflict->key)));
}

}  // namespace widetable::internal
