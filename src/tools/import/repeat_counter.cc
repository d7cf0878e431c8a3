#include "tools/import/repeat_counter.h"

// As in common/base/hash.cc, so that nothing depends on the library at run time.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <queue>
#include <span>
#include <utility>

#include "common/base/status.h"

namespace widetable::internal {
namespace {

// In the spool, a line is a LineHead and then the hash of each value. The hashes of its qualifiers
// lie apart, and serve the following lines for as long as they have the same ones.
struct LineHead {
  std::uint64_t line;
  std::uint64_t qualifiers_offset;
  std::uint64_t cells;
};

// A line has many qualifiers to tell apart, but a value is compared with only one other.
using ValueHash = std::uint32_t;

constexpr std::size_t kCellBytesPerLineInMemory = 8;

}  // namespace

RepeatCounter::RepeatCounter(std::size_t lines_in_memory)
    : lines_in_memory_(lines_in_memory), cells_(lines_in_memory * kCellBytesPerLineInMemory) {
  entries_.reserve(lines_in_memory);
}

absl::Status RepeatCounter::Add(std::string_view key) { return AddEntry(key, Entry::kUntimed); }

absl::Status RepeatCounter::AddTimed(const Record& record, std::uint64_t line) {
  const std::size_t cells = record.cells.size();
  bool same_qualifiers = qualifiers_.size() == cells;
  qualifiers_.resize(cells);
  line_bytes_.resize(sizeof(LineHead) + cells * sizeof(ValueHash));
  for (std::size_t i = 0; i < cells; ++i) {
    const RecordCell& cell = record.cells[i];
    const std::uint64_t qualifier = XXH3_64bits(cell.qualifier.data(), cell.qualifier.size());
    if (std::exchange(qualifiers_[i], qualifier) != qualifier) same_qualifiers = false;
    const auto value = static_cast<ValueHash>(XXH3_64bits(cell.value.data(), cell.value.size()));
    std::memcpy(&line_bytes_[sizeof(LineHead) + i * sizeof(value)], &value, sizeof(value));
  }
  if (!same_qualifiers) {
    qualifiers_offset_ = cells_.size();
    WT_RETURN_IF_ERROR(cells_.Append(std::as_bytes(std::span(qualifiers_))));
  }
  const LineHead head = {.line = line, .qualifiers_offset = qualifiers_offset_, .cells = cells};
  std::memcpy(line_bytes_.data(), &head, sizeof(head));
  WT_RETURN_IF_ERROR(
      AddEntry(record.key, record.cells.front().timestamp->time_since_epoch().count()));
  absl::Status status = cells_.Append(line_bytes_);
  if (!status.ok()) entries_.pop_back();
  return status;
}

absl::Status RepeatCounter::AddEntry(std::string_view key, std::int64_t time) {
  if (entries_.size() == lines_in_memory_) WT_RETURN_IF_ERROR(Spill());
  const XXH128_hash_t hash = XXH3_128bits(key.data(), key.size());
  entries_.push_back(
      {.key_high = hash.high64, .key_low = hash.low64, .time = time, .offset = cells_.size()});
  return absl::OkStatus();
}

absl::StatusOr<Repeats> RepeatCounter::Count() && {
  if (runs_.empty()) {
    Sort();
    for (const Entry& entry : entries_) WT_RETURN_IF_ERROR(Visit(entry));
  } else {
    WT_RETURN_IF_ERROR(Spill());
    WT_RETURN_IF_ERROR(VisitRuns());
  }
  return repeats_;
}

// Hashes are spread evenly, so dealing them out by their first bits leaves little to compare.
void RepeatCounter::Sort() {
  constexpr int kBits = 12;
  const auto bucket_of = [](const Entry& entry) { return entry.key_high >> (64 - kBits); };
  std::vector<std::size_t> ends(std::size_t{1} << kBits);
  for (const Entry& entry : entries_) ++ends[bucket_of(entry)];
  std::vector<std::size_t> next(ends.size());
  std::exclusive_scan(ends.begin(), ends.end(), next.begin(), std::size_t{0});
  std::inclusive_scan(ends.begin(), ends.end(), ends.begin());

  std::size_t begin = 0;
  for (std::size_t bucket = 0; bucket < ends.size(); ++bucket) {
    while (next[bucket] < ends[bucket]) {
      // Going through a bucket's entries in turn lets the processor overlap the cache misses.
      for (std::size_t i = next[bucket]; i < ends[bucket]; ++i) {
        std::swap(entries_[i], entries_[next[bucket_of(entries_[i])]++]);
      }
    }
    std::ranges::sort(std::span(entries_).subspan(begin, ends[bucket] - begin));
    begin = ends[bucket];
  }
}

absl::Status RepeatCounter::Spill() {
  Sort();
  const std::uint64_t begin = sorted_.size() / sizeof(Entry);
  WT_RETURN_IF_ERROR(sorted_.Append(std::as_bytes(std::span(entries_))));
  runs_.push_back({.begin = begin, .end = begin + entries_.size()});
  entries_.clear();
  return absl::OkStatus();
}

absl::Status RepeatCounter::VisitRuns() {
  // The runs share the memory that held one. Each has its next entries there, the least at the
  // back.
  entries_ = std::vector<Entry>();
  const std::uint64_t share = std::max<std::size_t>(lines_in_memory_ / runs_.size(), 1);
  std::vector<std::vector<Entry>> buffers(runs_.size());
  using Head = std::pair<Entry, std::size_t>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;

  const auto advance = [&](std::size_t index) -> absl::Status {
    std::vector<Entry>& buffer = buffers[index];
    if (Run& run = runs_[index]; buffer.empty() && run.begin < run.end) {
      buffer.resize(std::min(share, run.end - run.begin));
      WT_RETURN_IF_ERROR(
          sorted_.Read(run.begin * sizeof(Entry), std::as_writable_bytes(std::span(buffer))));
      run.begin += buffer.size();
      std::ranges::reverse(buffer);
    }
    if (buffer.empty()) return absl::OkStatus();
    heads.emplace(buffer.back(), index);
    buffer.pop_back();
    return absl::OkStatus();
  };

  for (std::size_t index = 0; index < runs_.size(); ++index) WT_RETURN_IF_ERROR(advance(index));
  while (!heads.empty()) {
    const auto [entry, index] = heads.top();
    heads.pop();
    WT_RETURN_IF_ERROR(Visit(entry));
    WT_RETURN_IF_ERROR(advance(index));
  }
  return absl::OkStatus();
}

absl::Status RepeatCounter::Visit(const Entry& entry) {
  const std::optional<Entry> before = std::exchange(previous_, entry);
  const bool same_key =
      before && before->key_high == entry.key_high && before->key_low == entry.key_low;
  if (same_key) ++repeats_.keys;
  if (!same_key || before->time != entry.time || entry.time == Entry::kUntimed) {
    if (!versions_.empty()) versions_.clear();
    return absl::OkStatus();
  }
  if (versions_.empty()) WT_RETURN_IF_ERROR(Overlay(*before));
  return Overlay(entry);
}

absl::Status RepeatCounter::Overlay(const Entry& entry) {
  LineHead head = {};
  WT_RETURN_IF_ERROR(cells_.Read(entry.offset, std::as_writable_bytes(std::span(&head, 1))));
  line_bytes_.resize(head.cells * sizeof(ValueHash));
  WT_RETURN_IF_ERROR(cells_.Read(entry.offset + sizeof(head), line_bytes_));
  if (head.qualifiers_offset != qualifiers_offset_) {
    qualifiers_offset_ = head.qualifiers_offset;
    qualifiers_.resize(head.cells);
    WT_RETURN_IF_ERROR(
        cells_.Read(qualifiers_offset_, std::as_writable_bytes(std::span(qualifiers_))));
  }

  for (std::size_t i = 0; i < head.cells; ++i) {
    Version version = {.line = head.line};
    std::memcpy(&version.value_hash, &line_bytes_[i * sizeof(ValueHash)], sizeof(ValueHash));
    Version& stored = versions_.try_emplace(qualifiers_[i], version).first->second;
    if (stored.value_hash == version.value_hash) continue;
    if (repeats_.values_lost++ == 0 || head.line < repeats_.replacing_line) {
      repeats_.replacing_line = head.line;
      repeats_.replaced_line = stored.line;
    }
    stored = version;
  }
  return absl::OkStatus();
}

}  // namespace widetable::internal
