#include "storage/version/version_set.h"

#include <vector>

#include "common/base/assert.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"

namespace widetable::internal {
namespace {

// For each tablet with a running job, all the ranges that the job must take out of its output.
using Trims = std::vector<std::pair<TabletActivity*, std::vector<RowRange>>>;

void AddTrims(const TableState& table, const TableFlush& flush, Trims& trims) {
  for (const std::shared_ptr<const Tablet>& tablet : table.tablets) {
    if (!tablet->activity->reserved || flush.drops.empty()) continue;
    auto& ranges = trims.emplace_back(tablet->activity.get(), tablet->activity->trims).second;
    for (const KeyRange& drop : Overlapping(flush.drops, tablet->range()))
      ranges.push_back(drop.ToOwned());
  }
}

// For each flush, the tablets that its table has afterwards. None if the table has been dropped.
absl::StatusOr<std::vector<Tablets>> TabletsAfter(const View& view,
                                                  std::span<const TableFlush> flushes) {
  std::vector<Tablets> tablets(flushes.size());
  for (size_t i = 0; i < flushes.size(); ++i) {
    const TableState* table = view.Find(flushes[i].table);
    if (table == nullptr) continue;
    for (const std::shared_ptr<const Tablet>& tablet : table->tablets) {
      WT_ASSIGN_OR_RETURN(tablets[i].emplace_back(), WithFlush(tablet, flushes[i]));
    }
  }
  return tablets;
}

std::optional<Reservation> ReservationFor(const Reading& reading, const TabletChoice& choice) {
  const TableState* table = reading.view->Find(choice.table);
  if (table == nullptr) return std::nullopt;
  const size_t position = table->TabletOf(choice.key);
  const Memtable& memtable = *reading.view->memtables.back();
  return Reservation{
      .table = table->definition,
      .tablet = table->tablets[position],
      .next_tablet = choice.with_next ? table->tablets[position + 1] : nullptr,
      .memtable_epoch = memtable.first(),
      .memtable_first_time = memtable.first_time(),
      .now = reading.trusted,
      .activity = table->tablets[position]->activity,
      .next_activity = choice.with_next ? table->tablets[position + 1]->activity : nullptr};
}

bool CanExpire(const std::shared_ptr<const TableState>& table) {
  return table->rules().depends_on_time() || !table->definition.retired.empty();
}

}  // namespace

VersionSet::VersionSet(const Manifest& stored, View view, FileAllocator& files, CommitClock& clock)
    : files_(files),
      clock_(clock),
      view_(std::move(view)),
      manifest_(stored, view_, files, clock) {}

void VersionSet::EditCatalog(Sequence commit, std::span<const TableEdit> edits) {
  view_.Edit([&](View& view) { view.EditCatalog(commit, edits); });
}

void VersionSet::AddMemtable(const std::shared_ptr<Memtable>& memtable) {
  view_.Edit([&](View& view) {
    WT_ASSERT(view.memtables.front()->last() < memtable->first());
    view.memtables.insert(view.memtables.begin(), memtable);
  });
}

void VersionSet::AddLog(FileId log) {
  view_.Edit([&](View& view) { view.logs.push_back(log); });
}

void VersionSet::StartBranch() {
  const Sequence first = After(clock_.last());
  const ReadTimes times = clock_.Peek();
  view_.Edit([&](View& view) { view.StartBranch(first, times); });
}

void VersionSet::BeginRecovery() {
  view_.Edit([](View& view) { view.recovering = true; });
}

void VersionSet::EndRecovery() {
  const Sequence last = clock_.last();
  const ReadTimes times = clock_.Peek();
  view_.Edit([&](View& view) {
    WT_ASSERT(view.memtables.size() == 1 && view.memtables.front()->empty());
    // A read-only open may have seen the failed commits in the log, and issued change tokens for
    // them. Starting a new branch makes those tokens invalid.
    if (times.moment.sequence < last) view.StartBranch(After(times.moment.sequence), times);
    view.flushed = last;
    view.logs.clear();
    view.recovering = false;
  });
}

absl::Status VersionSet::InstallFlush(std::span<const TableFlush> flushes) {
  const MutexLock lock(tablets_mutex_);
  const std::shared_ptr<const View> before = view_.GetLatest();
  WT_ENSURE(before->memtables.size() > 1 && (before->recovering || !before->logs.empty()));
  WT_ASSIGN_OR_RETURN(std::vector<Tablets> tablets, TabletsAfter(*before, flushes));
  Trims trims;
  for (const TableFlush& flush : flushes) {
    if (const TableState* table = before->Find(flush.table)) AddTrims(*table, flush, trims);
  }
  view_.Edit([&](View& view) {
    view.flushed = view.memtables.back()->last();
    view.memtables.pop_back();
    if (!view.recovering) view.logs.erase(view.logs.begin());
    for (size_t i = 0; i < flushes.size(); ++i) {
      if (TableState* table = view.Change(flushes[i].table)) table->tablets = std::move(tablets[i]);
    }
    for (const auto& table : before->tables) view.PruneRetired(table->id());
  });
  // Record the trims only after the edit has succeeded, and without allocating, so that a failed
  // flush leaves none behind.
  for (auto& [activity, ranges] : trims) activity->trims = std::move(ranges);
  return absl::OkStatus();
}

absl::Status VersionSet::InstallIngest(Sequence first, std::span<const TableFlush> runs,
                                       const std::shared_ptr<Memtable>& memtable) {
  const MutexLock lock(tablets_mutex_);
  View next = *view_.GetLatest();
  WT_ENSURE(next.flushed == Before(first) && next.logs.empty() && !next.recovering);
  WT_ASSIGN_OR_RETURN(std::vector<Tablets> tablets, TabletsAfter(next, runs));
  for (size_t i = 0; i < runs.size(); ++i) {
    if (TableState* table = next.Change(runs[i].table)) table->tablets = std::move(tablets[i]);
  }
  next.memtables = {memtable};
  // As with a change of the catalog, a read that has the new view counts these commits as visible.
  next.flushed = next.catalog_changed = Before(memtable->first());
  next.StartBranch(first, clock_.Peek());
  return manifest_.SaveAhead(next, [&] { view_.Edit([&](View& view) { view = next; }); });
}

void VersionSet::InstallCompaction(const Reservation& reserved, std::span<const Run> inputs,
                                   Run output) {
  const MutexLock lock(tablets_mutex_);
  const std::shared_ptr<const View> view = view_.GetLatest();
  const auto [table, position] = Locate(*view, reserved);
  if (table == nullptr) return;
  ReplaceTablets(table->id(), position, 1,
                 {WithCompaction(*table->tablets[position], inputs, std::move(output))});
}

absl::StatusOr<bool> VersionSet::InstallSplit(const Reservation& reserved,
                                              std::span<const Mark> cuts) {
  const MutexLock lock(tablets_mutex_);
  const std::shared_ptr<const View> view = view_.GetLatest();
  const auto [table, position] = Locate(*view, reserved);
  if (table == nullptr || cuts.empty()) return false;
  WT_ASSIGN_OR_RETURN(const Tablets parts, SplitAt(*table->tablets[position], cuts));
  ReplaceTablets(table->id(), position, 1, parts);
  return true;
}

bool VersionSet::InstallMerge(const Reservation& reserved,
                              absl::FunctionRef<std::shared_ptr<const Tablet>(
                                  const TableState&, const Tablet&, const Tablet&)>
                                  merge) {
  const MutexLock lock(tablets_mutex_);
  const std::shared_ptr<const View> view = view_.GetLatest();
  const auto [table, position] = Locate(*view, reserved);
  if (table == nullptr) return false;
  WT_ASSERT(table->tablets[position + 1]->activity == reserved.next_activity);
  const std::shared_ptr<const Tablet> merged =
      merge(*table, *table->tablets[position], *table->tablets[position + 1]);
  if (merged == nullptr) return false;
  ReplaceTablets(table->id(), position, 2, {merged});
  return true;
}

size_t VersionSet::InstallExpiry(absl::FunctionRef<std::shared_ptr<const Tablet>(
                                     const Tablet&, const TableDefinition&, Timestamp)>
                                     without_expired) {
  const MutexLock lock(tablets_mutex_);
  const Reading reading =
      Read([](const View& view) { return std::ranges::any_of(view.tables, CanExpire); });
  if (reading.view == nullptr || reading.view->recovering) return 0;

  size_t replaced = 0;
  std::vector<std::pair<TableId, Tablets>> changes;
  for (const std::shared_ptr<const TableState>& table : reading.view->tables) {
    for (size_t position = 0; CanExpire(table) && position < table->tablets.size(); ++position) {
      const Tablet& before = *table->tablets[position];
      if (before.activity->reserved) continue;
      std::shared_ptr<const Tablet> after =
          without_expired(before, table->definition, reading.trusted);
      if (after == nullptr) continue;
      if (changes.empty() || changes.back().first != table->id())
        changes.emplace_back(table->id(), table->tablets);
      changes.back().second[position] = std::move(after);
      ++replaced;
    }
  }
  if (replaced == 0) return 0;
  view_.Edit([&](View& view) {
    for (auto& [id, tablets] : changes) {
      if (TableState* table = view.Change(id)) table->tablets = std::move(tablets);
      view.PruneRetired(id);
    }
  });
  return replaced;
}

std::vector<std::optional<Reservation>> VersionSet::Reserve(
    absl::FunctionRef<std::vector<TabletChoice>(const View&)> choose) {
  const MutexLock lock(tablets_mutex_);
  if (!reserving_) return {};
  const std::shared_ptr<const View> view = view_.GetLatest();
  const std::vector<TabletChoice> choices = choose(*view);
  if (choices.empty()) return {};

  // A commit may have changed or dropped a table since. Its tablets are the same.
  const Reading reading = ReadNow();
  std::vector<std::optional<Reservation>> all;
  all.reserve(choices.size());
  for (const TabletChoice& choice : choices) all.push_back(ReservationFor(reading, choice));
  // Nothing can fail from here on.
  for (const std::optional<Reservation>& reserved : all) {
    if (!reserved) continue;
    for (TabletActivity* const activity :
         {reserved->activity.get(), reserved->next_activity.get()}) {
      if (activity == nullptr) continue;
      WT_ASSERT(!activity->reserved && activity->trims.empty());
      activity->reserved = true;
    }
    ++reservations_;
  }
  return all;
}

void VersionSet::Release(const Reservation& reserved,
                         absl::FunctionRef<void(TabletActivity&)> note) {
  const MutexLock lock(tablets_mutex_);
  note(*reserved.activity);
  for (TabletActivity* const activity : {reserved.activity.get(), reserved.next_activity.get()}) {
    if (activity == nullptr) continue;
    activity->reserved = false;
    activity->trims.clear();
  }
  // Count the release first, so that a thread that sees no reservations also sees the new count.
  ++releases_;
  --reservations_;
  released_.NotifyAll();
}

bool VersionSet::AwaitRelease(uint64_t seen, std::chrono::steady_clock::duration patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const MutexLock lock(tablets_mutex_);
  while (releases() == seen && released_.WaitUntil(tablets_mutex_, deadline)) {
  }
  return releases() != seen;
}

void VersionSet::StopReserving() {
  const MutexLock lock(tablets_mutex_);
  reserving_ = false;
  while (has_reservations()) released_.Wait(tablets_mutex_);
}

absl::Status VersionSet::SaveAndDeleteObsoleteFiles() {
  absl::Status status = manifest_.Save();
  files_.reaper().Sweep();
  IgnoreOutOfMemory([this] { files_.store()->EvictRemovedFiles(); });
  return status;
}

void VersionSet::Close() {
  StopReserving();
  {
    const MutexLock lock(tablets_mutex_);
    view_.Close();
  }
  manifest_.Close();
}

std::pair<const TableState*, size_t> VersionSet::Locate(const View& view,
                                                        const Reservation& reserved) {
  const TableState* table = view.Find(reserved.table.id);
  if (table == nullptr) return {nullptr, 0};
  const size_t position = table->TabletOf(reserved.tablet->rows.start());
  WT_ASSERT(table->tablets[position]->activity == reserved.activity && reserved.activity->reserved);
  return {table, position};
}

void VersionSet::ReplaceTablets(TableId table, size_t position, size_t count,
                                const Tablets& replacements) {
  view_.Edit([&](View& view) {
    TableState* changed = view.Change(table);
    if (changed == nullptr) return;
    Tablets& tablets = changed->tablets;
    const auto first = tablets.begin() + position;
    tablets.insert(tablets.erase(first, first + count), replacements.begin(), replacements.end());
    view.PruneRetired(table);
  });
}

}  // namespace widetable::internal
