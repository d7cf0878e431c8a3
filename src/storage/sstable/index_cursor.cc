#include "storage/sstable/index_cursor.h"

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "common/model/entry.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/page.h"

namespace widetable::internal {
namespace {

// The first position of an index page that does not end before the entry `target` of row `key`.
size_t FindEntry(const Page& page, std::string_view key, const EntryKey& target) {
  size_t first = page.LowerBound(key);
  if (!key.starts_with(page.prefix())) return first;
  const std::string_view suffix = key.substr(page.prefix().size());
  for (size_t end = page.count(); first < end;) {
    const size_t middle = first + (end - first) / 2;
    const Page::Record record = page.at(middle);
    // Prefetch both records that the next step of the search may look at.
    page.PrefetchRecord((first + middle) / 2);
    page.PrefetchRecord(std::min((middle + 1 + end) / 2, end - 1));
    if (record.suffix == suffix && IndexValue::Parse(record.value).EndsBefore(target)) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}

}  // namespace

bool IndexCursor::SeekInPartition(std::string_view key) {
  partition_->PrefetchHeads();
  position_ = partition_->LowerBound(key);
  return CheckPosition();
}

bool IndexCursor::Seek(std::string_view key, const EntryKey& target) {
  if (!Enter(FindEntry(*section_->root, key, target))) return false;
  position_ = FindEntry(*partition_, key, target);
  return CheckPosition();
}

bool IndexCursor::SeekLast() {
  if (!Enter(section_->root->count() - 1)) return false;
  position_ = partition_->count() - 1;
  return true;
}

bool IndexCursor::Next() {
  if (++position_ < partition_->count()) return true;
  position_ = 0;
  return Enter(root_position_ + 1);
}

bool IndexCursor::Previous() {
  if (position_ == 0) {
    if (root_position_ == 0 || !Enter(root_position_ - 1)) return false;
    position_ = partition_->count();
  }
  --position_;
  return true;
}

bool IndexCursor::Fail(std::string_view fault) const {
  context_->Fail(section_->file->Damage(fault));
  return false;
}

bool IndexCursor::Enter(size_t root_position) {
  if (root_position >= section_->root->count()) return false;
  if (partition_ != nullptr && root_position == root_position_) return true;
  root_position_ = root_position;
  partition_ = section_->resident != nullptr ? section_->resident->Find(root_position) : nullptr;
  if (partition_ == nullptr) {
    partition_owner_ = reader_.FetchPartition(*section_, root_position, *context_);
    if (partition_owner_) partition_ = &*partition_owner_;
  }
  return partition_ != nullptr;
}

bool IndexCursor::CheckPosition() const {
  return position_ < partition_->count() || Fail("the levels of an index disagree");
}

}  // namespace widetable::internal
