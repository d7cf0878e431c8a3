#include "tools/import/repeat_counter.h"

// As in common/base/hash.cc, so that nothing depends on the library at run time.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <queue>
#include <span>
#include <utility>

#include "common/base/status.h"

namespace widetable::internal {
namespace {

// In the spool, a line is a LineHead and then a CellHashes for each cell.
struct LineHead {
  std::uint64_t line;
  std::uint64_t cells;
};

// A line has many qualifiers to tell apart, but a value is compared with only one other.
struct [[gnu::packed]] CellHashes {
  std::uint64_t qualifier;
  std::uint32_t value;
};

}  // namespace

RepeatCounter::RepeatCounter(std::size_t lines_in_memory)
    : lines_in_memory_(lines_in_memory), cells_(lines_in_memory * sizeof(Entry)) {
  entries_.reserve(lines_in_memory);
}

absl::Status RepeatCounter::Add(std::string_view key) { return AddEntry(key, Entry::kUntimed); }

absl::Status RepeatCounter::AddTimed(const Record& record, std::uint64_t line) {
  const LineHead head = {.line = line, .cells = record.cells.size()};
  line_bytes_.resize(sizeof(head) + head.cells * sizeof(CellHashes));
  std::memcpy(line_bytes_.data(), &head, sizeof(head));
  std::byte* next = line_bytes_.data() + sizeof(head);
  for (const RecordCell& cell : record.cells) {
    const CellHashes hashes = {
        .qualifier = XXH3_64bits(cell.qualifier.data(), cell.qualifier.size()),
        .value = static_cast<std::uint32_t>(XXH3_64bits(cell.value.data(), cell.value.size()))};
    std::memcpy(next, &hashes, sizeof(hashes));
    next += sizeof(hashes);
  }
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
    std::ranges::sort(entries_);
    for (const Entry& entry : entries_) WT_RETURN_IF_ERROR(Visit(entry));
  } else {
    WT_RETURN_IF_ERROR(Spill());
    WT_RETURN_IF_ERROR(VisitRuns());
  }
  return repeats_;
}

absl::Status RepeatCounter::Spill() {
  std::ranges::sort(entries_);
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
  line_bytes_.resize(head.cells * sizeof(CellHashes));
  WT_RETURN_IF_ERROR(cells_.Read(entry.offset + sizeof(head), line_bytes_));

  for (std::size_t i = 0; i < head.cells; ++i) {
    CellHashes hashes = {};
    std::memcpy(&hashes, line_bytes_.data() + i * sizeof(hashes), sizeof(hashes));
    const std::uint64_t qualifier = hashes.qualifier;
    const Version version = {.value_hash = hashes.value, .line = head.line};
    Version& stored = versions_.try_emplace(qualifier, version).first->second;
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
