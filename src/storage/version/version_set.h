#ifndef WIDETABLE_STORAGE_VERSION_VERSION_SET_H_
#define WIDETABLE_STORAGE_VERSION_VERSION_SET_H_

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/mutex.h"
#include "common/base/threads.h"
#include "common/model/moment.h"
#include "storage/clock/commit_clock.h"
#include "storage/memtable/visible_rows.h"
#include "storage/version/current_view.h"
#include "storage/version/file_allocator.h"
#include "storage/version/manifest.h"
#include "storage/version/manifest_writer.h"
#include "storage/version/tablet_edits.h"
#include "storage/version/view.h"

namespace widetable::internal {

// A view, and a moment at which it was current.
struct Reading {
  std::shared_ptr<const View> view = nullptr;
  Moment moment = {};
  // See ReadTimes.
  Timestamp trusted = kFirstTime;
  Watermark watermark = {};
  // Set in a snapshot.
  std::shared_ptr<VisibleRows> visible_rows = nullptr;
};

// The tablet that a job asks for.
struct TabletChoice {
  TableId table{};
  std::string_view key = {};  // Any key in it.
  bool with_next = false;     // For a merge, which needs the next tablet too.
};

// The right to replace the runs of a tablet, with the state that the job starts from. It keeps no
// view, so a long job does not keep memtables alive.
struct Reservation {
  TableDefinition table = {};
  std::shared_ptr<const Tablet> tablet = nullptr;
  std::shared_ptr<const Tablet> next_tablet = nullptr;
  // The first commit of the oldest memtable, that commit's time, and the trusted time at which the
  // tablet was reserved.
  Sequence memtable_epoch{};
  Timestamp memtable_first_time = kLastTime;
  Timestamp now = kFirstTime;
  // The activities of the two tablets. Release needs them, and the job may reset `tablet` and
  // `next_tablet` before then.
  std::shared_ptr<TabletActivity> activity = nullptr;
  std::shared_ptr<TabletActivity> next_activity = nullptr;
};

// Holds a database's current View, and makes every change to it. Thread-safe.
//
// A view never changes once it is published. Each edit below copies the current one, changes the
// copy and publishes that, so a reader keeps a consistent state for as long as it holds its view.
// An edit passes through these states:
//
//   Published  New reads see it. The manifest on disk does not have it yet.
//   Saved      manifest().Save() has put it on disk. One save may cover many edits.
//   Swept      The files that it replaced are deleted, once no view or reader needs them.
//
// Invariants:
//   - A table's tablets cover every key once. A tablet's runs are ordered by age.
//   - Every commit is in exactly one place: in the runs if it is not after View::flushed, and
//     otherwise in a memtable, whose log the view lists.
//   - A job replaces runs only in a tablet that it has reserved. A flush needs no reservation: it
//     adds a newer run and trims the older ones, and leaves a note of those trims for the job.
//   - The files of the manifest on disk stay until a newer manifest has replaced it.
//
// For example, a tablet has the runs [7, 4, 2], newest first. A compaction reserves it, and starts
// to merge 4 and 2. Meanwhile a flush installs run 9 and drops the rows from "a" to "c", so the
// tablet becomes [9, 7, 4, 2] with that range cut out of the last three. The compaction has already
// read those rows. InstallCompaction therefore cuts the same range out of its output, and makes the
// tablet [9, 7, 4].
class VersionSet {
 public:
  // `stored` is the manifest on disk, and `view` is its view after the write-ahead logs have been
  // replayed. `files` and `clock` must outlast this.
  VersionSet(const Manifest& stored, View view, FileAllocator& files, CommitClock& clock);

  // Null once it is closed.
  std::shared_ptr<const View> Current() const { return view_.Get(); }
  bool IsCurrent(const View* view) const { return view_.Is(view); }
  bool closed() const { return IsCurrent(nullptr); }

  // Returns the current view and a matching moment. The view is null if the database is closed.
  // `needs_time` is called with the view. If it returns false, the clock is not read, and the
  // moment's time is meaningless.
  template <class NeedsTime>
  Reading Read(NeedsTime needs_time) const {
    for (Backoff backoff;; backoff.Wait()) {
      Reading reading{Current()};
      if (reading.view == nullptr) return reading;
      const ReadTimes times =
          needs_time(*reading.view) ? clock_.Now() : ReadTimes{{clock_.published()}};
      reading.moment = times.moment;
      reading.trusted = times.trusted;
      reading.watermark = times.watermark;
      // A catalog change becomes durable and enters the view just before its sequence is published.
      // A read that sees the new view must count that commit as visible.
      reading.moment.sequence = std::max(reading.moment.sequence, reading.view->catalog_changed);
      // Retry if the view has changed, because the moment might then include commits in a memtable
      // that this view does not have.
      if (IsCurrent(reading.view.get())) return reading;
    }
  }
  Reading ReadNow() const {
    return Read([](const View& /*view*/) { return true; });
  }

  // The edits that the commit path makes. Each is atomic: if it throws, the view is unchanged.

  void EditCatalog(Sequence commit, std::span<const TableEdit> edits);
  // Later commits go to `memtable`.
  void AddMemtable(const std::shared_ptr<Memtable>& memtable);
  void AddLog(FileId log);
  // Starts a branch of the history for the commits that follow. See History.
  void StartBranch();
  // Says that the logs are not to be trusted, so that no manifest is saved until EndRecovery.
  void BeginRecovery();
  // Says that every commit so far is flushed, or has failed, and takes all logs off the list.
  void EndRecovery();

  // Carries out the commits from `first` on, which are in no log, by adding `runs` as the newest.
  // Every earlier commit must be flushed, and `memtable` takes the later ones. Unlike other edits,
  // this one is saved first and published afterwards, because the save is what commits it.
  absl::Status InstallIngest(Sequence first, std::span<const TableFlush> runs,
                             const std::shared_ptr<Memtable>& memtable);

  // The edits of background work. Those for a table that has been dropped do nothing.

  // Replaces the oldest memtable, and its log, with `flushes`.
  absl::Status InstallFlush(std::span<const TableFlush> flushes);
  // `inputs` are adjacent runs of the reserved tablet.
  void InstallCompaction(const Reservation& reserved, std::span<const Run> inputs, Run output);
  // These two say whether they changed anything. `merge` is given the tablets as they are by now,
  // and may return null.
  absl::StatusOr<bool> InstallSplit(const Reservation& reserved, std::span<const Mark> cuts);
  bool InstallMerge(const Reservation& reserved,
                    absl::FunctionRef<std::shared_ptr<const Tablet>(const TableState&,
                                                                    const Tablet&, const Tablet&)>
                        merge);
  // Replaces each tablet that is not reserved, in the tables whose cells can expire, with what
  // `without_expired` makes of it at the trusted time, unless that is null. Returns how many it
  // replaced.
  size_t InstallExpiry(absl::FunctionRef<std::shared_ptr<const Tablet>(
                           const Tablet&, const TableDefinition&, Timestamp)>
                           without_expired);

  // Reservations.

  // Reserves the tablets that `choose` names, which must not be reserved. No tablet changes while
  // `choose` runs, and it may use their TabletActivity. There is a result for each choice, unless
  // its table has been dropped, and each must be passed to Release.
  std::vector<std::optional<Reservation>> Reserve(
      absl::FunctionRef<std::vector<TabletChoice>(const View&)> choose);
  // `note` may record how the job went, and must not throw.
  void Release(const Reservation& reserved, absl::FunctionRef<void(TabletActivity&)> note);
  bool has_reservations() const { return reservations_.load() > 0; }
  // How often Release has been called. AwaitRelease returns true once that differs from `seen`,
  // or false after `patience`.
  uint64_t releases() const { return releases_.load(); }
  bool AwaitRelease(uint64_t seen, std::chrono::steady_clock::duration patience);
  // Waits until no tablet is reserved, and makes Reserve return nothing from now on.
  void StopReserving();

  ManifestWriter& manifest() { return manifest_; }
  const ManifestWriter& manifest() const { return manifest_; }
  // Saves the manifest, and deletes the files that it no longer lists.
  absl::Status SaveAndDeleteObsoleteFiles();
  // Lets go of the view. The commit path must have stopped.
  void Close();

 private:
  // The table of the reserved tablet in `view`, which may be null, and the tablet's position there.
  static std::pair<const TableState*, size_t> Locate(const View& view, const Reservation& reserved);
  void ReplaceTablets(TableId table, size_t position, size_t count, const Tablets& replacements)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(tablets_mutex_);

  FileAllocator& files_;
  CommitClock& clock_;
  CurrentView view_;
  ManifestWriter manifest_;

  // Held while a change to tablets is worked out and published, so that it starts from the latest.
  // It also guards every TabletActivity, and changes to the two counts.
  Mutex tablets_mutex_;
  CondVar released_;
  std::atomic<int> reservations_ = 0;
  std::atomic<uint64_t> releases_ = 0;
  bool reserving_ ABSL_GUARDED_BY(tablets_mutex_) = true;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_VERSION_VERSION_SET_H_
