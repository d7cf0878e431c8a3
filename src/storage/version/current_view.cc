#include "storage/version/current_view.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "common/base/assert.h"

namespace widetable::internal {

CurrentView::CurrentView(View view) { Publish(std::make_shared<View>(std::move(view))); }

std::shared_ptr<const View> CurrentView::GetLatest() const {
  const MutexLock lock(mutex_);
  return view_;
}

void CurrentView::Edit(absl::FunctionRef<void(View&)> change) {
  const MutexLock lock(mutex_);
  WT_ASSERT(view_ != nullptr);
  const auto view = std::make_shared<View>(*view_);
  change(*view);
  ++view->edits;
  // A salvage pieces a view together from damaged files, and puts it in order only at the end.
  WT_ASSERT(view->recovering || view->CheckInvariants().ok());
  Publish(view);
}

void CurrentView::Close() {
  const MutexLock lock(mutex_);
  Publish(nullptr);
}

void CurrentView::Publish(const std::shared_ptr<View>& view) {
  if (view != nullptr) {
    view->tablets = view->max_runs = 0;
    view->journal = view->FindJournal();
    view->indexes.clear();
    for (const auto& table : view->tables) {
      if (table->definition.index != nullptr) view->indexes.push_back(table.get());
      view->tablets += table->tablets.size();
      for (const auto& tablet : table->tablets) {
        view->max_runs = std::max(view->max_runs, tablet->runs.size());
      }
    }
    std::ranges::sort(view->indexes, {}, [](const TableState* index) {
      return std::pair(index->owner(), index->id());
    });
  }
  struct alignas(kCacheLineBytes) Owner {
    std::shared_ptr<const View> view;
  };
  // Allocate everything before changing any shard, so that a failed allocation cannot leave the
  // shards with different views.
  std::array<std::shared_ptr<const View>, kThreadShards> copies;
  for (size_t i = 0; view != nullptr && i < kThreadShards; ++i) {
    copies[i] = {std::make_shared<Owner>(Owner{view}), view.get()};
  }
  current_.store(view.get());
  for (size_t i = 0; i < kThreadShards; ++i) {
    const MutexLock lock(shards_[i].lock);
    shards_[i].view.swap(copies[i]);
  }
  view_ = view;
}

}  // namespace widetable::internal
