#include "storage/replication/seed_source.h"

#include <algorithm>
#include <atomic>
#include <string>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "common/model/operation.h"
#include "storage/changes/records.h"

namespace widetable::internal {

class SeedSource::Seed {
 public:
  Seed(uint64_t id, Journal journal, Positions positions)
      : id_(id), journal_(std::move(journal)), positions_(std::move(positions)) {
    const View& view = journal_.view();
    journal_.membership().AppendTo(catalog_);
    for (const std::shared_ptr<const TableState>& table : view.tables) {
      if (!IsReplicated(table->definition.role)) continue;
      SharedTable::Of(table->definition, view).AppendTo(catalog_);
      tables_.push_back(table.get());
    }
    for (const TableState* index : view.indexes)
      SharedTable::Of(index->definition, view).AppendTo(catalog_);
    // The joiner needs the entries too: to pass them on, and to repeat them after a late one.
    tables_.push_back(view.journal);
  }

  absl::Status Answer(const PeerRequest& request, PeerAnswer& answer) {
    const MutexLock lock(mutex_);
    idle_seconds = 0;
    answer.kind = PeerAnswer::Kind::kSeed;
    answer.positions = positions_;
    answer.catalog = catalog_;
    answer.from = answer.to = request.cursor.snapshot == id_ ? request.cursor : SeedCursor{id_};
    if (answer.from.table >= tables_.size()) return absl::OkStatus();
    // After a failure it is not known where the scan is, so it is kept only on success.
    std::unique_ptr<RowStream> rows = std::move(rows_);
    const TableState& table = *tables_[answer.from.table];
    uint64_t to_skip = 0;
    if (rows == nullptr || answer.from != scanned_) {
      // The journal's keys of origin 0 are this cluster's own notes.
      const std::string first = &table == tables_.back() ? JournalKey({kFirstTime, Origin{1}}) : "";
      WT_ASSIGN_OR_RETURN(
          rows, journal_.Scan(table, RowRange::StartingAt(std::max(answer.from.key, first)),
                              {.piece_bytes = std::clamp<size_t>(request.answer_bytes, 1,
                                                                 kMutationPieceBytes)}));
      to_skip = std::exchange(answer.to.cells, 0);
      row_ = Row();
    }
    do {
      if (!rows->Next(row_)) {
        answer.to = {id_, answer.from.table + 1};
        return rows->status();
      }
      const size_t skipped = std::min<uint64_t>(to_skip, row_.cells().size());
      to_skip -= skipped;
      const Mutation mutation = MutationFor(row_.cells().subspan(skipped), table.rules());
      if (!mutation.empty())
        AppendMutationRecord(answer.data, row_.key(), mutation, Duration::zero());
      answer.to.key = row_.continues() ? std::string(row_.key()) : Successor(row_.key());
      answer.to.cells = row_.continues() ? answer.to.cells + row_.cells().size() : 0;
    } while (answer.data.empty() || answer.data.size() < request.answer_bytes);
    rows_ = std::move(rows);
    scanned_ = answer.to;
    return absl::OkStatus();
  }

  std::atomic<int> idle_seconds = 0;

 private:
  const uint64_t id_;
  const Journal journal_;
  const Positions positions_;
  std::string catalog_;
  std::vector<const TableState*> tables_;

  Mutex mutex_;
  // The scan that has come as far as `scanned_`. A new one would pass all that a wide row has sent.
  std::unique_ptr<RowStream> rows_ ABSL_GUARDED_BY(mutex_);
  Row row_ ABSL_GUARDED_BY(mutex_);
  SeedCursor scanned_ ABSL_GUARDED_BY(mutex_);
};

bool SeedSource::HasSnapshot(Origin joiner) const {
  const MutexLock lock(mutex_);
  return seeds_.contains(joiner);
}

absl::Status SeedSource::AddSnapshot(Origin joiner, uint64_t id, Journal journal) {
  WT_ASSIGN_OR_RETURN(Positions positions, journal.ReadPositions());
  auto seed = std::make_shared<Seed>(id, std::move(journal), std::move(positions));
  const MutexLock lock(mutex_);
  seeds_[joiner] = std::move(seed);
  return absl::OkStatus();
}

absl::Status SeedSource::Answer(const PeerRequest& request, PeerAnswer& answer) {
  MutexLock lock(mutex_);
  const auto found = seeds_.find(request.sender.origin);
  if (found == seeds_.end()) return absl::OkStatus();
  const std::shared_ptr<Seed> seed = found->second;
  lock.Unlock();
  return seed->Answer(request, answer);
}

void SeedSource::Release(Origin joiner) {
  const MutexLock lock(mutex_);
  seeds_.erase(joiner);
}

void SeedSource::ReleaseAll() {
  const MutexLock lock(mutex_);
  seeds_.clear();
}

void SeedSource::ReleaseIdle(const Membership& membership) {
  constexpr int kLongestIdle = 3600;
  const MutexLock lock(mutex_);
  std::erase_if(seeds_, [&membership](const std::pair<const Origin, std::shared_ptr<Seed>>& seed) {
    return ++seed.second->idle_seconds > kLongestIdle ||
           membership.roster.Find(seed.first) == nullptr;
  });
}

}  // namespace widetable::internal
