#include "features/arrow/repeat_check.h"

#include <bit>
#include <optional>
#include <span>
#include <utility>

#include "common/base/hash.h"
#include "common/base/status.h"

namespace widetable::internal {

absl::Status RepeatCheck::Add(std::uint64_t record, std::string_view place,
                              std::string_view contents) {
  const Entry entry = {{Hash(place), Hash(place, 1)}, record, Hash(contents)};
  Part& part = parts_[entry.place[1] % parts_.size()];
  part.entries.push_back(entry);
  return part.entries.size() == chunk_entries_ ? Spill(part) : absl::OkStatus();
}

absl::Status RepeatCheck::Spill(Part& part) {
  part.chunks.push_back(file_.size());
  WT_RETURN_IF_ERROR(file_.Append(std::as_bytes(std::span(part.entries))));
  part.entries.clear();
  return absl::OkStatus();
}

// Puts the entries in the order in which they were added.
absl::Status RepeatCheck::ReadBack(Part& part) {
  part.entries.insert(part.entries.begin(), part.chunks.size() * chunk_entries_, Entry());
  for (Entry* next = part.entries.data(); const std::uint64_t chunk : part.chunks) {
    WT_RETURN_IF_ERROR(file_.Read(chunk, std::as_writable_bytes(std::span(next, chunk_entries_))));
    next += chunk_entries_;
  }
  return absl::OkStatus();
}

absl::Status RepeatCheck::Finish() {
  std::optional<std::pair<std::uint64_t, std::uint64_t>> first;  // The later record comes first.
  std::vector<const Entry*> seen;
  for (Part& part : parts_) {
    WT_RETURN_IF_ERROR(ReadBack(part));
    const std::vector<Entry> entries = std::move(part.entries);
    seen.assign(std::bit_ceil(2 * entries.size() + 1), nullptr);
    for (const Entry& entry : entries) {
      std::size_t slot = entry.place[0] & (seen.size() - 1);
      while (seen[slot] != nullptr && seen[slot]->place != entry.place)
        slot = (slot + 1) & (seen.size() - 1);
      if (seen[slot] == nullptr) seen[slot] = &entry;
      if (seen[slot]->contents != entry.contents && (!first || entry.record < first->first))
        first.emplace(entry.record, seen[slot]->record);
    }
  }
  if (!first) return absl::OkStatus();
  return InvalidArgument(
      "row %d has the key and the time of row %d but other values, so one would be lost; add a "
      "field to the key, or set allow_repeats to keep the last",
      first->first, first->second);
}

}  // namespace widetable::internal
