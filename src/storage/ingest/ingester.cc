#include "storage/ingest/ingester.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/mutation_packer.h"
#include "common/model/operation.h"
#include "common/model/plain_packer.h"
#include "storage/clock/clock_watch.h"
#include "storage/commit/write_checks.h"
#include "storage/ingest/index_runs.h"
#include "storage/ingest/row_sorter.h"
#include "storage/ingest/staged_records.h"

namespace widetable::internal {
namespace {

// Whether rows that were sorted and collected under `before` are right for `after` too.
bool OnlyAddsFamilies(const TableDefinition& before, const TableDefinition& after) {
  const auto stream_of = [](const TableDefinition& table) {
    return table.stream ? table.stream->table : TableId{};
  };
  const std::vector<Family>& now = after.rules->schema().families;
  return stream_of(before) == stream_of(after) &&
         std::ranges::all_of(before.rules->schema().families, [&](const Family& family) {
           const auto found = std::ranges::lower_bound(now, family.name, {}, &Family::name);
           return found != now.end() && found->name == family.name && found->gc == family.gc &&
                  found->aggregation == family.aggregation;
         });
}

class Ingester final : public IngestBackend, private UnloggedCommit {
 public:
  Ingester(std::shared_ptr<const IngestContext> context, TableName name, const View& view,
           const TableState& table)
      : context_(std::move(context)),
        name_(std::move(name)),
        table_(table.definition),
        catalog_changed_(view.catalog_changed) {
    sorter_.emplace(*context_, name_.id);
    if (const TableState* stream = table_.stream ? view.Find(table_.stream->table) : nullptr) {
      records_.emplace(*context_, stream->definition);
    }
  }

  ~Ingester() override { End(absl::OkStatus()); }

  absl::Status Add(std::string_view key, const Mutation& mutation) override {
    WT_RETURN_IF_ERROR(ended_);
    absl::Status refusal;
    WT_RETURN_IF_ERROR(OrEnd([&] {
      WT_RETURN_IF_ERROR(FollowCatalog(context_->versions.Current().get()));
      const HashedKey hashed(key);
      sorter_->Prefetch(hashed);
      const absl::StatusOr<PackedMutation> packed = Pack(hashed, mutation);
      refusal = packed.status();
      return packed.ok() ? Store(hashed, mutation, *packed) : absl::OkStatus();
    }));
    return refusal;
  }

  absl::Status Commit() override {
    WT_RETURN_IF_ERROR(ended_);
    const absl::Status done = FailedPrecondition("the ingest has been committed already");
    WT_RETURN_IF_ERROR(OrEnd([this] { return WriteAndCommit(); }));
    End(done);
    return absl::OkStatus();
  }

 private:
  // A failure of `work` may have left the ingest incomplete, so it is the answer to all later
  // calls.
  template <class Work>
  absl::Status OrEnd(Work work) {
    absl::Status status = CatchOutOfMemory(work);
    if (!status.ok()) [[unlikely]]
      End(status);
    return status;
  }

  // Gives back the memory, and the files that were not committed.
  void End(absl::Status answer) noexcept {
    ended_ = std::move(answer);
    sorter_.reset();
    records_.reset();
    indexes_.reset();
    run_ = {};
    context_->files.reaper().Sweep();
  }

  absl::Status FollowCatalog(const View* view) {
    if (view == nullptr) return DatabaseClosed();
    if (view->catalog_changed == catalog_changed_) [[likely]]
      return absl::OkStatus();
    const TableState* table = view->Find(name_.id);
    if (table == nullptr) return TableDropped(name_.name);
    if (!OnlyAddsFamilies(table_, table->definition)) {
      return absl::AbortedError(
          Sprintf("a family, a GC rule or the change stream of table %s was changed during the "
                  "ingest; start it again",
                  Quote(name_.name)));
    }
    table_ = table->definition;
    catalog_changed_ = view->catalog_changed;
    return absl::OkStatus();
  }

  absl::StatusOr<PackedMutation> Pack(const HashedKey& key, const Mutation& mutation) {
    WT_RETURN_IF_ERROR(CheckRowKey(key.bytes));
    if (mutation.empty()) return InvalidArgument("a mutation may not be empty");
    const TableRules& rules = *table_.rules;
    if (std::optional<PackedMutation> plain =
            plain_packer_.Pack(Access::Operations(mutation), rules)) {
      has_timestamps_ |= !plain->takes_commit_time;
      if (plain->takes_commit_time) plain->fragment.base = NextCellTime(key);
      return *plain;
    }
    WT_RETURN_IF_ERROR(ReadOperations(Access::Operations(mutation), rules, operations_));
    // Such a delete has to read its row under the commit lock. See GuardDeletes.
    if (const auto found = std::ranges::find_if(operations_, CouldUncover);
        found != operations_.end()) {
      return InvalidArgument(
          "an ingest cannot delete a time range with a start in the family %s, whose GC rule "
          "counts versions; use Apply for that",
          found->family);
    }
    has_timestamps_ |= std::ranges::any_of(operations_, [](const Operation& operation) {
      return operation.kind != Operation::Kind::kDeleteColumn && operation.times.start;
    });
    return packer_.Pack(operations_, NextCellTime(key));
  }

  absl::Status Store(const HashedKey& key, const Mutation& mutation, const PackedMutation& packed) {
    has_rows_ = true;
    deletes_rows_ |= packed.deletes_row;
    sorter_->Add(key, packed);
    if (packed.fragment.size() > sizeof(PlainPacker)) packer_.Clear();
    if (records_)
      WT_RETURN_IF_ERROR(records_->Add(key.bytes, mutation, table_.rules->CellTime(last_time_)));
    if (!sorter_->full()) return absl::OkStatus();
    spilled_at_ = last_time_;
    if (table_.rules->families().empty()) families_covered_ = 0;
    return sorter_->Spill(table_);
  }

  // As in BulkApply, two mutations of one row get different times, if separate commits would.
  Timestamp NextCellTime(const HashedKey& key) {
    const Timestamp clock = context_->clock.PeekCommitTime();
    latest_clock_ = std::max(latest_clock_, clock);
    const bool ticks = clock <= last_time_ && context_->clock.uses_system_clock() &&
                       !table_.rules->in_milliseconds() &&
                       (last_time_ == spilled_at_ || sorter_->HasRecent(key));
    last_time_ = ticks ? SaturatingAdd(last_time_, kTick) : std::max(last_time_, clock);
    first_time_ = std::min(first_time_, last_time_);
    return table_.rules->CellTime(last_time_);
  }

  absl::Status WriteAndCommit() {
    std::shared_ptr<const View> view = context_->versions.Current();
    WT_RETURN_IF_ERROR(FollowCatalog(view.get()));
    const TableState table = *view->Find(name_.id);
    view.reset();
    if (!has_rows_) return context_->committer.Flush();
    families_covered_ = std::min(families_covered_, table_.rules->families().size());
    WT_ASSIGN_OR_RETURN(run_, sorter_->Finish(table));
    sorter_.reset();
    if (records_) WT_RETURN_IF_ERROR(records_->Finish());
    WT_RETURN_IF_ERROR(CommitWithIndexes());
    context_->monitor.flush_bytes += run_.bytes();
    IgnoreOutOfMemory([this] {
      context_->monitor.Report(Event::Kind::kFlush, "ingested %d bytes into table %s", run_.bytes(),
                               Quote(name_.name));
    });
    return absl::OkStatus();
  }

  absl::Status CommitWithIndexes() {
    indexes_.emplace(*context_, name_.id);
    absl::Status status;
    do {
      indexes_outdated_ = false;
      WT_RETURN_IF_ERROR(indexes_->Build(run_));
      status = context_->committer.CommitUnlogged(*this);
    } while (indexes_outdated_);
    return status;
  }

  const RangeLock* lock() const override { return indexes_->lock(); }
  TableId table() const override { return name_.id; }
  uint64_t commits() const override { return records_ ? records_->batches() : 1; }
  Interval cell_times() const override { return {first_time_, last_time_}; }

  absl::Status Check(const View& view, const Stamp& stamp) override {
    WT_RETURN_IF_ERROR(FollowCatalog(&view));
    // A read of only a new family would skip the run's files, and so miss their tombstones.
    if (deletes_rows_ && table_.rules->families().size() > families_covered_) {
      return absl::AbortedError(
          Sprintf("a family was added to table %s after the ingest had written its deletes of "
                  "rows; start it again",
                  Quote(name_.name)));
    }
    if (context_->clock.uses_system_clock() &&
        latest_clock_ - stamp.commit.time > kNoticeablyBehind) {
      return absl::AbortedError(
          "the system clock went back during the ingest, so its cells would hide later writes; "
          "start it again");
    }
    // Apply reads each row to tell whether its cells would be lost. An ingest cannot.
    if (has_timestamps_ && stamp.clock_behind) {
      return FailedPrecondition(
          "the database's time is ahead of the system clock, so cells with timestamps of their own "
          "could be hidden or expired at once. "
          "Make sure that the clock is right. If this error remains, close the database and run "
          "`widetable resetclock` (ResetClock in the library)");
    }
    indexes_outdated_ = !indexes_->IsRightFor(view);
    return indexes_outdated_ ? absl::AbortedError("") : absl::OkStatus();
  }

  absl::StatusOr<std::vector<TableFlush>> MakeRuns(const View& view, Moment first,
                                                   Timestamp trusted) override {
    std::vector<TableFlush> runs = indexes_->runs();
    runs.push_back({name_.id, run_});
    if (records_) {
      const TableDefinition& stream = view.Find(table_.stream->table)->definition;
      WT_ASSIGN_OR_RETURN(Run run, records_->MakeRun(stream, first));
      runs.push_back({stream.id, std::move(run)});
    }
    for (TableFlush& added : runs) {
      added.run.order = added.run.epoch = first.sequence;
      added.run.oldest_write = added.run.written = trusted;
    }
    return runs;
  }

  const std::shared_ptr<const IngestContext> context_;
  const TableName name_;
  TableDefinition table_;
  Sequence catalog_changed_;  // When table_ was current.
  absl::Status ended_;

  PlainPacker plain_packer_;
  MutationPacker packer_;
  std::vector<Operation> operations_;
  bool has_rows_ = false;
  bool deletes_rows_ = false;
  size_t families_covered_ = SIZE_MAX;  // By the tombstones of rows that have been written.
  bool has_timestamps_ = false;
  Timestamp latest_clock_ = kFirstTime;
  // Of the cells without a timestamp.
  Timestamp first_time_ = kLastTime;
  Timestamp last_time_ = kFirstTime;
  Timestamp spilled_at_ = kFirstTime;  // What last_time_ was at the last spill.

  std::optional<RowSorter> sorter_;
  std::optional<StagedRecords> records_;
  Run run_;
  std::optional<IndexRuns> indexes_;
  bool indexes_outdated_ = false;  // Whether that is why Check refused the commit.
};

}  // namespace

absl::StatusOr<std::unique_ptr<IngestBackend>> BeginIngest(
    std::shared_ptr<const IngestContext> context, const TableName& table) {
  const std::shared_ptr<const View> view = context->versions.Current();
  if (view == nullptr) return DatabaseClosed();
  const TableState* state = view->Find(table.id);
  if (state == nullptr) return TableDropped(table.name);
  return std::make_unique<Ingester>(std::move(context), table, *view, *state);
}

}  // namespace widetable::internal
