#include "tools/sql/merged_rows.h"

#include "common/base/status.h"

namespace widetable::internal::vtab {

absl::StatusOr<const Row*> MergedRows::Next() {
  const auto comes_later = [this](const Head& a, const Head& b) {
    return reversed_ ? a.tail < b.tail : b.tail < a.tail;
  };
  const auto offer = [&](RowReader& reader, const RowReader::Iterator& current) {
    if (current == RowReader::end()) return absl::OkStatus();
    if (!current->ok()) return current->status();
    const std::string_view key = (*current)->key();
    heap_.push_back({key.substr(std::min(ignored_bytes_, key.size())), &reader, &**current});
    std::ranges::push_heap(heap_, comes_later);
    return absl::OkStatus();
  };
  if (heap_.empty()) {
    for (RowReader& reader : readers_) WT_RETURN_IF_ERROR(offer(reader, reader.begin()));
  } else {
    RowReader& reader = *heap_.back().reader;
    heap_.pop_back();
    WT_RETURN_IF_ERROR(offer(reader, ++reader.begin()));
  }
  if (heap_.empty()) return nullptr;
  std::ranges::pop_heap(heap_, comes_later);
  return heap_.back().row;
}

}  // namespace widetable::internal::vtab
