#ifndef WIDETABLE_COMPACTION_CORE_H_
#define WIDETABLE_COMPACTION_CORE_H_

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "base/directory.h"
#include "base/executor.h"
#include "base/file_reaper.h"
#include "base/threads.h"
#include "compaction/monitor.h"
#include "sstable/file_store.h"
#include "tablet/ledger.h"
#include "tablet/load.h"
#include "tablet/manifest.h"
#include "tablet/view.h"
#include "wal/timeline.h"
#include "widetable/database.h"

namespace widetable::internal {

// A view, and a moment at which it was current.
struct Reading {
  std::shared_ptr<const View> view = nullptr;
  Moment moment = {};
  // See ReadTimes.
  Timestamp trusted = kFirstTime;
  Timestamp watermark = kFirstTime;
};

// The parts of an open database that reads, writes and background jobs all use.
struct Core {
  // `stored` is the manifest on disk; `view` is that with the logs' commits, through `last`.
  Core(TimeSource time, std::function<void(const Event&)> on_event,
       std::shared_ptr<Executor> workers, std::shared_ptr<FileStore> files,
       std::shared_ptr<FileReaper> file_reaper, const Manifest& stored, View view, Moment last)
      : executor(std::move(workers)),
        store(std::move(files)),
        reaper(std::move(file_reaper)),
        monitor(std::move(on_event)),
        timeline(std::move(time), last, stored.clock),
        ledger(store->directory(), stored, std::move(view), timeline),
        load(timeline.Peek().moment.time) {}

  // The view is null if the database is closed. `needs_time` takes the view; if it says no, the
  // clock is not read, and the moment's time means nothing.
  template <class NeedsTime>
  Reading Read(NeedsTime needs_time) {
    for (Backoff backoff;; backoff.Wait()) {
      Reading reading{ledger.Current()};
      if (reading.view == nullptr) return reading;
      const ReadTimes times =
          needs_time(*reading.view) ? timeline.Now() : ReadTimes{{timeline.published()}};
      reading.moment = times.moment;
      reading.trusted = times.trusted;
      reading.watermark = times.watermark;
      // A change of tables is durable, and in the view, just before it is published.
      reading.moment.sequence = std::max(reading.moment.sequence, reading.view->catalog_changed);
      // Otherwise the moment might include commits that went to a memtable which the view lacks.
      if (ledger.IsCurrent(reading.view.get())) return reading;
    }
  }
  Reading ReadNow() {
    return Read([](const View& /*view*/) { return true; });
  }

  FileClaim NewFile(FileKind kind) { return reaper->Claim({kind, ledger.NewFileId()}); }

  const std::shared_ptr<Executor> executor;
  const std::shared_ptr<FileStore> store;
  const std::shared_ptr<FileReaper> reaper;
  Monitor monitor;
  Timeline timeline;
  Ledger ledger;
  LoadSampler load;
  // Held while working out a change to tablets and publishing it, so that it starts from the
  // latest.
  std::mutex tablets_mutex;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMPACTION_CORE_H_
