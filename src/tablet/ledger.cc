#include "tablet/ledger.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/directory.h"
#include "base/ids.h"
#include "base/status.h"
#include "base/threads.h"
#include "tablet/manifest.h"
#include "tablet/view.h"
#include "wal/timeline.h"

namespace widetable::internal {

Ledger::Ledger(Directory directory, const Manifest& stored, View view, const Timeline& timeline)
    : directory_(std::move(directory)),
      database_(stored.database),
      timeline_(timeline),
      next_file_(Number(stored.next_file)),
      floor_saved_(stored.time_floor),
      files_on_record_(stored.view.Files()) {
  Publish(std::make_shared<View>(std::move(view)));
}

void Ledger::Edit(absl::FunctionRef<void(View&)> change) {
  const std::lock_guard lock(edit_mutex_);
  const auto view = std::make_shared<View>(*view_);
  change(*view);
  ++edits_;
  Publish(view);
}

absl::Status Ledger::Save() { return Save(/*for_time_floor=*/false); }

absl::Status Ledger::SaveWithTimeFloor() { return Save(/*for_time_floor=*/true); }

void Ledger::Close() {
  const std::scoped_lock lock(save_mutex_, edit_mutex_);
  Publish(nullptr);
  files_on_record_.clear();
}

void Ledger::Publish(const std::shared_ptr<View>& view) {
  if (view != nullptr) {
    view->tablets = view->max_runs = 0;
    for (const auto& table : view->tables) {
      view->tablets += table->tablets.size();
      for (const auto& tablet : table->tablets) {
        view->max_runs = std::max(view->max_runs, tablet->runs.size());
      }
    }
  }
  struct alignas(kCacheLineBytes) Owner {
    std::shared_ptr<const View> view;
  };
  current_.store(view.get());
  for (Shard& shard : shards_) {
    std::shared_ptr<const View> shared(std::make_shared<Owner>(Owner{view}), view.get());
    const std::lock_guard lock(shard.lock);
    shard.view.swap(shared);
  }
  view_ = view;
}

absl::Status Ledger::Save(bool for_time_floor) {
  const std::lock_guard saving(save_mutex_);
  std::unique_lock editing(edit_mutex_);
  if (view_ == nullptr) return DatabaseClosed();
  const uint64_t edits = edits_;
  Manifest manifest{database_, FileId{next_file_.load()}, timeline_.floor(), *view_};
  editing.unlock();
  manifest.view.memtables.clear();
  const bool due = edits != edits_saved_ || (for_time_floor && manifest.time_floor > floor_saved_);
  if (!due || manifest.view.recovering) return absl::OkStatus();

  FileMap files = manifest.view.Files();
  absl::Status status = DraftManifest(directory_, EncodeManifest(manifest));
  if (status.ok()) {
    files_on_record_.insert(files.begin(), files.end());
    status = InstallDraftManifest(directory_);
  }
  last_save_failed_ = !status.ok();
  if (!status.ok()) {
    directory_.file_system->Remove(directory_.PathOf(kDraftManifestName)).IgnoreError();
    return status;
  }
  files_on_record_ = std::move(files);
  edits_saved_ = edits;
  floor_saved_ = manifest.time_floor;
  return absl::OkStatus();
}

}  // namespace widetable::internal
