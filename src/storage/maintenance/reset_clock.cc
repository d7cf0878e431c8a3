// ResetClock moves the cells that a wrong clock has stamped back in time, with ordinary commits, so
// that change streams and indexes can follow. A new manifest then replaces the old one in one step.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/hash.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "common/model/index_keys.h"
#include "common/model/time.h"
#include "storage/changes/records.h"
#include "storage/clock/clock_watch.h"
#include "storage/commit/batch_builder.h"
#include "storage/engine/environment.h"
#include "storage/engine/recovery.h"
#include "storage/file/directory.h"
#include "storage/indexing/uniqueness.h"
#include "storage/maintenance/maintenance.h"
#include "storage/maintenance/offline_writer.h"
#include "storage/maintenance/time_map.h"
#include "storage/read/row_fold.h"
#include "storage/read/row_merger.h"
#include "storage/version/manifest.h"
#include "storage/version/view.h"
#include "widetable/database.h"
#include "widetable/maintenance.h"
#include "widetable/mutation.h"

namespace widetable {
namespace internal {
namespace {

// The view with no time in it that is after `now`.
View WithTimesUpTo(View view, Timestamp now, const TimeMap& map) {
  for (std::shared_ptr<const TableState>& shared : view.tables) {
    TableState table = *shared;
    for (RetiredRules& retired : table.definition.retired)
      retired.change.time = std::min(retired.change.time, now);
    if (std::optional<StreamLink>& link = table.definition.stream;
        link && link->complete_since > now) {
      link->complete_since = map.Corrected(link->complete_since);
    }
    for (std::shared_ptr<const Tablet>& before : table.tablets) {
      Tablet tablet = *before;
      for (Run& run : tablet.runs) {
        run.oldest_write = std::min(run.oldest_write, now);
        run.written = std::min(run.written, now);
      }
      before = std::make_shared<const Tablet>(std::move(tablet));
    }
    shared = std::make_shared<const TableState>(std::move(table));
  }
  return view;
}

bool MayHaveCellsFrom(const Tablet& tablet, Timestamp time) {
  for (const Run& run : tablet.runs) {
    for (const Slice& slice : run.slices) {
      const std::optional<NewestCells>& newest = slice.file->summary().newest_cells;
      if (!newest || std::ranges::any_of(
                         *newest, [time](const auto& family) { return family.second >= time; }))
        return true;
    }
  }
  return false;
}

// Whether the times of two commits in a row lie on either side of `now`. The gap before a
// database's first commit does not count, since any clock that is behind falls into it.
bool LeaptFrom(const ClockRecord& record, Timestamp now) {
  return std::ranges::any_of(record.gaps, [now](const ClockRecord::Gap& gap) {
    return gap.from != kFirstTime && gap.from - now <= kLeap && now < gap.to;
  });
}

class ClockResetter {
 public:
  ClockResetter(const StoredDatabase& stored, TimeMap map, Timestamp now)
      : writer_(stored, WithTimesUpTo(stored.view, now, map), now),
        map_(std::move(map)),
        now_(now),
        floor_(now) {}

  absl::StatusOr<Manifest> Run() {
    WT_RETURN_IF_ERROR(writer_.Flush());
    const std::shared_ptr<const View> view = writer_.view();
    for (const std::shared_ptr<const TableState>& table : view->tables) {
      // The entries of a synchronous index move with their cells.
      if (table->definition.index != nullptr) continue;
      const Timestamp since = table->definition.is_stream() ? kFirstTime : map_.wrong().oldest;
      WT_RETURN_IF_ERROR(ForEachRow(*table, since, [&](RowFold& row, ReadContext& context) {
        return table->definition.is_stream() ? MoveCommit(*table, row, context)
                                             : MoveCells(*table, row, context);
      }));
    }
    for (const TableState* index : view->indexes) {
      const TableState& table = *view->Find(index->owner());
      if (!index->rules().depends_on_time() && table.definition.retired.empty()) continue;
      WT_RETURN_IF_ERROR(RestoreEntries(table, *index));
      if (index->definition.index->unique) WT_RETURN_IF_ERROR(CheckUnique(index->id()));
    }
    absl::StatusOr<Manifest> manifest = writer_.Finish();
    if (manifest.ok()) manifest->time_floor = floor_;
    return manifest;
  }

  uint64_t cells_moved() const { return cells_moved_; }

 private:
  struct Version {
    Timestamp time;
    std::string value;
  };

  // It may leave out rows that have no cell from `since` on.
  absl::Status ForEachRow(const TableState& table, Timestamp since,
                          absl::FunctionRef<absl::Status(RowFold&, ReadContext&)> visit) const {
    ReadContext context{.fill_cache = false};
    RowMerger merger(/*reversed=*/false, /*families=*/nullptr, context);
    RowFold row(FoldRules::ForReading(table.definition, now_), context);
    for (const std::shared_ptr<const Tablet>& tablet : table.tablets) {
      if (since != kFirstTime && !MayHaveCellsFrom(*tablet, since)) continue;
      merger.Reset(tablet->range());
      for (const internal::Run& run : tablet->runs) merger.Add(run);
      while (merger.Next(row)) WT_RETURN_IF_ERROR(visit(row, context));
    }
    return context.status;
  }

  // Under the wrong time, entries may have left the disk while their cells, now live again, did
  // not.
  absl::Status RestoreEntries(const TableState& table, const TableState& index) {
    return ForEachRow(table, kFirstTime, [&](RowFold& row, ReadContext& /*context*/) {
      return writer_.Commit([&](BatchBuilder& builder) {
        return builder.indexes().AddEntry(*builder.view().Find(index.id()), HashedKey(row.key()));
      });
    });
  }

  // A value may have been given away while its holder seemed to have expired.
  absl::Status CheckUnique(TableId id) {
    WT_RETURN_IF_ERROR(writer_.Flush());
    const std::shared_ptr<const View> view = writer_.view();
    const TableReading index{view, view->Find(id), {kLastSequence, now_}};
    const TableReading table{view, view->Find(index.table->owner()), index.moment};
    DuplicateFinder duplicates(table, index);
    WT_RETURN_IF_ERROR(
        ForEachRow(*index.table, kFirstTime, [&](RowFold& row, ReadContext& /*context*/) {
          return row.key() < kFirstEntry ? absl::OkStatus() : duplicates.Check(row.key());
        }));
    absl::Status status = duplicates.result();
    if (status.ok()) return status;
    return AlreadyExists(
        "nothing was changed, because at the true time %s. Delete all but one holder of each "
        "value, or drop the index, and try again",
        std::string(status.message()));
  }

  // Gives a commit's row in a change stream its corrected time. Its records keep the wrong
  // timestamps, as they were written, and the records of MoveCells then correct them.
  absl::Status MoveCommit(const TableState& stream, RowFold& row, ReadContext& context) {
    const auto malformed = [] {
      return absl::DataLossError("a change stream holds a malformed record");
    };
    const std::optional<Moment> commit = ParseStreamKey(row.key());
    if (!commit) return malformed();
    if (stream.id() != last_stream_) last_commit_time_ = kFirstTime;
    last_stream_ = stream.id();
    last_commit_time_ = std::max(last_commit_time_,
                                 commit->time > now_ ? map_.Corrected(commit->time) : commit->time);
    if (commit->time <= now_) return absl::OkStatus();

    std::string bytes;
    Cached<LargeValue> buffer;
    for (EntryCursor& cells = row.Open(); cells.valid(); cells.Next())
      bytes.append(cells.entry().Value(context, buffer));
    WT_RETURN_IF_ERROR(context.status);
    const std::optional<std::string> records = WithTimestamps(bytes, commit->time);
    if (!records) return malformed();
    return writer_.Commit([&](BatchBuilder& builder) {
      FragmentBuilder cells;
      builder.batch().WriteRow(stream.definition, row.key(),
                               {.deletes_row = true, .fragment = cells.Finish()});
      cells.Clear();
      builder.batch().WriteRow(stream.definition, StreamKey({commit->sequence, last_commit_time_}),
                               {.fragment = PackRecords(*records, last_commit_time_, cells)});
      return absl::OkStatus();
    });
  }

  absl::Status MoveCells(const TableState& table, RowFold& row, ReadContext& context) {
    Cached<LargeValue> buffer;
    for (EntryCursor& cells = row.Open(); cells.valid();) {
      // The timestamp of an aggregate cell is a bucket that the writer chose.
      if (!map_.wrong().Contains(cells.entry().key.time) ||
          cells.entry().aggregation != Aggregation::kNone) {
        cells.Next();
        continue;
      }
      const std::string family(cells.entry().key.family);
      const std::string qualifier(cells.entry().key.qualifier);
      const auto in_column = [&] {
        return cells.valid() && cells.entry().key.SameColumn({family, qualifier});
      };
      std::vector<Version> wrong;
      for (; in_column() && map_.wrong().Contains(cells.entry().key.time); cells.Next()) {
        wrong.push_back(
            {cells.entry().key.time, std::string(cells.entry().Value(context, buffer))});
      }
      WT_RETURN_IF_ERROR(context.status);
      const Timestamp below = in_column() ? cells.entry().key.time : kFirstTime;
      WT_RETURN_IF_ERROR(
          MoveColumn(table, HashedKey(row.key()), {family, qualifier}, wrong, below));
    }
    return context.status;
  }

  // `wrong` is newest first. Its versions stay in their order, and above the one at `below`.
  absl::Status MoveColumn(const TableState& table, const HashedKey& key, const EntryKey& column,
                          const std::vector<Version>& wrong, Timestamp below) {
    const TableRules& rules = table.rules();
    const Duration step = rules.in_milliseconds() ? std::chrono::milliseconds(1) : kTick;
    const auto commit = [&](const Mutation& mutation) {
      return writer_.Commit([&](BatchBuilder& builder) {
        return builder.Mutate(*builder.view().Find(table.id()), key, mutation);
      });
    };
    Mutation mutation;
    mutation.DeleteColumn(column.family, column.qualifier,
                          {wrong.back().time, wrong.front().time + step});
    for (const Version& version : std::views::reverse(wrong)) {
      below = std::max(rules.CellTime(map_.Corrected(version.time)), below + step);
      if (below - now_ <= kLeap) floor_ = std::max(floor_, below);
      WT_RETURN_IF_ERROR(
          commit(mutation.Set(column.family, column.qualifier, version.value, below)));
      mutation.Clear();
      ++cells_moved_;
    }
    return absl::OkStatus();
  }

  OfflineWriter writer_;
  const TimeMap map_;
  const Timestamp now_;
  Timestamp floor_;  // Later commits must be stamped after every cell that was moved.
  uint64_t cells_moved_ = 0;

  // Of the last row that MoveCommit saw.
  TableId last_stream_{};
  Timestamp last_commit_time_ = kFirstTime;
};

}  // namespace

absl::StatusOr<ResetClockReport> ResetClock(const std::filesystem::path& directory,
                                            const ResetClockOptions& options,
                                            const Environment& environment) {
  WT_ASSIGN_OR_RETURN(const Directory where, Directory::At(environment.file_system, directory));
  StoredDatabase stored(where, Budget::Divide(Options().memory_budget, environment),
                        environment.file_shape);
  WT_RETURN_IF_ERROR(OpenDirectory(stored, {.create_if_missing = false}));
  const ClockRecord record =
      stored.manifest.clock.value_or(ClockRecord::Trusting(stored.last.time));
  const Timestamp latest = std::max(stored.last.time, record.trusted);
  const Timestamp now = std::max(environment.system_time.clock(), kFirstTime);
  if (latest - now <= kNoticeablyBehind) return ResetClockReport();
  if (stored.view.FindJournal() != nullptr) {
    return FailedPrecondition(
        "the times of a replicated database are those of all its clusters; run `widetable leave` "
        "first, and then let the others join it anew");
  }

  if (!options.force && latest - now > kLeap && !LeaptFrom(record, now)) {
    return FailedPrecondition(
        "the system clock is %s behind the database's time, and the database has no record of a "
        "leap from the present time, so the clock may be what is wrong. If you are sure that it is "
        "right, pass --force (ResetClockOptions::force in the library)",
        absl::FormatDuration(
            absl::FromChrono(std::chrono::round<std::chrono::seconds>(latest - now))));
  }
  ResetClockReport report{.set_back = latest - now, .dropped_log_bytes = stored.dropped_tail.bytes};
  absl::StatusOr<Manifest> manifest = CatchOutOfMemory([&] {
    ClockResetter resetter(stored, TimeMap(record, latest, now), now);
    absl::StatusOr<Manifest> result = resetter.Run();
    report.cells_moved = resetter.cells_moved();
    return result;
  });
  if (!manifest.ok()) {
    stored.reaper->Sweep();
    return manifest.status();
  }
  manifest->clock = {.trusted = std::min(record.trusted, now), .last_reading = now};
  WT_RETURN_IF_ERROR(DraftManifest(where, EncodeManifest(*manifest)));
  WT_RETURN_IF_ERROR(InstallDraftManifest(where));
  // The next writer deletes the logs and the files that the new manifest does not list.
  return report;
}

}  // namespace internal

absl::StatusOr<ResetClockReport> ResetClock(const std::filesystem::path& directory,
                                            const ResetClockOptions& options) {
  return internal::CatchOutOfMemory([&] { return internal::ResetClock(directory, options, {}); });
}

}  // namespace widetable
