#include "storage/metrics/load.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "common/base/mutex.h"

namespace widetable::internal {
namespace {

// For each window: some 2,000 samples with short keys.
constexpr size_t kWindowBytes = size_t{160} << 10;

size_t BytesOf(const LoadSample& sample) { return sizeof(sample) + sample.key.size(); }

std::shared_ptr<const LoadWindow> Finish(LoadWindow window, Timestamp end) {
  window.end = end;
  std::ranges::sort(window.samples, {},
                    [](const LoadSample& sample) { return std::tie(sample.table, sample.key); });
  return std::make_shared<const LoadWindow>(std::move(window));
}

}  // namespace

std::span<const LoadSample> LoadWindow::In(TableId table, const KeyRange& range) const {
  const auto all = std::ranges::equal_range(samples, table, {}, &LoadSample::table);
  const auto first = std::ranges::partition_point(
      all, [&](const LoadSample& sample) { return std::string_view(sample.key) < range.start; });
  return {first, std::partition_point(first, all.end(), [&](const LoadSample& sample) {
            return range.EndsAfter(sample.key);
          })};
}

double LoadWindow::UsesPerSecond(size_t sampled) const {
  return static_cast<double>(sampled * weight) / std::chrono::duration<double>(end - start).count();
}

LoadSampler::LoadSampler(Timestamp now) : current_{.start = now} {}

LoadWindows LoadSampler::Ended(Timestamp now) {
  const MutexLock lock(mutex_);
  MoveOn(now);
  return ended_;
}

LoadWindows LoadSampler::Recent(Timestamp now) {
  MutexLock lock(mutex_);
  MoveOn(now);
  LoadWindows windows = ended_;
  LoadWindow current = current_;
  lock.Unlock();
  const Timestamp end = std::max(now, current.start);
  windows.insert(windows.begin(), Finish(std::move(current), end));
  return windows;
}

void LoadSampler::Keep(LoadSample sample) {
  const MutexLock lock(mutex_);
  uint64_t bar = bar_.load(std::memory_order_relaxed);
  if (sample.lot > bar) return;
  bytes_ += BytesOf(sample);
  current_.samples.push_back(std::move(sample));
  if (bytes_ <= kWindowBytes) return;

  bar_.store(bar /= 2, std::memory_order_relaxed);
  current_.weight *= 2;
  std::erase_if(current_.samples, [bar](const LoadSample& kept) { return kept.lot > bar; });
  bytes_ = 0;
  for (const LoadSample& kept : current_.samples) bytes_ += BytesOf(kept);
}

void LoadSampler::MoveOn(Timestamp now) {
  if (SaturatingAdd(now, kWindow) < current_.start) {  // The clock has stepped back.
    current_.start = now;
    ended_.clear();
  }
  if (now >= SaturatingAdd(current_.start, kWindow) && now > current_.start) {
    ended_.insert(ended_.begin(), Finish(std::exchange(current_, {.start = now}), now));
    ended_.resize(std::min<size_t>(ended_.size(), 2));
    bytes_ = 0;
    bar_.store(UINT64_MAX, std::memory_order_relaxed);
  }
  std::erase_if(ended_, [now](const std::shared_ptr<const LoadWindow>& window) {
    return SaturatingAdd(window->end, 3 * kWindow) <= now;
  });
}

}  // namespace widetable::internal
