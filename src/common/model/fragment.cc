#include "common/model/fragment.h"

#include "common/base/ids.h"
#include "common/base/status.h"
#include "widetable/limits.h"

namespace widetable::internal {
void FragmentBuilder::Add(const Entry& entry, bool large) {
  const EntryKey& key = entry.key;
  if (CompareNames(key.family, Text(family_)) != 0) {
    EndColumn();
    const bool deleted = key.kind == EntryKind::kDeleteFamily;
    family_ = AppendName(key.family, kFamilyItem);
    AppendFixed(layout_, FamilyFlags(entry.aggregation, deleted));
    plain_ &= !deleted;
  }
  if (key.kind == EntryKind::kDeleteFamily) return;
  if (key.kind == EntryKind::kCell && !has_base_) {
    base_ = previous_ = key.time;
    has_base_ = true;
  }
  if (!in_column_ || CompareNames(key.qualifier, Text(qualifier_)) != 0) {
    return StartColumn(entry, large);
  }

  if (list_.empty()) {
    // The column's first cell was written in the short form for a single cell. Now that there is a
    // second entry, move that cell into the list.
    ByteReader lone(std::string_view(data_).substr(column_offset_));
    List({.key = {.time = base_}, .value = lone.Bytes(lone.Varint() >> 1)}, /*large=*/false);
    data_.resize(column_offset_);
  }
  List(entry, large);
}

Fragment FragmentBuilder::Finish() {
  EndColumn();
  char count[kMaxVarintBytes];
  const std::string_view head(count, StoreVarint(count, columns_));
  const size_t start = kMaxVarintBytes - head.size();
  StoreBytes(layout_.data() + start, head);
  return {std::string_view(layout_).substr(start), data_, base_, plain_ && columns_ > 0};
}

void FragmentBuilder::Clear() {
  for (std::string* buffer : {&layout_, &data_, &list_}) ClearBuffer(*buffer);
  layout_.resize(kMaxVarintBytes);
  family_ = qualifier_ = {};
  columns_ = 0;
  base_ = kFirstTime;
  in_column_ = has_base_ = false;
  plain_ = true;
}

FragmentBuilder::Name FragmentBuilder::AppendName(std::string_view name, uint64_t kind) {
  AppendVarint(layout_, name.size() << 1 | kind);
  layout_.append(name);
  return {layout_.size() - name.size(), name.size()};
}

void FragmentBuilder::StartColumn(const Entry& entry, bool large) {
  EndColumn();
  qualifier_ = AppendName(entry.key.qualifier, 0);
  ++columns_;
  in_column_ = true;
  column_offset_ = data_.size();
  previous_ = base_;
  if (entry.key.kind != EntryKind::kCell || entry.key.time != base_ || large) {
    return List(entry, large);
  }
  AppendVarint(data_, entry.value.size() << 1);
  data_.append(entry.value);
}

void FragmentBuilder::EndColumn() {
  in_column_ = false;
  if (list_.empty()) return;
  AppendVarint(data_, list_.size() << 1 | kListedColumn);
  data_.append(list_);
  list_.clear();
  plain_ = false;
}

void FragmentBuilder::List(const Entry& entry, bool large) {
  if (entry.key.kind == EntryKind::kDeleteVersions) {
    AppendVarint(list_, Number(ListedKind::kTombstone));
    AppendTime(list_, entry.oldest_deleted);
    AppendTime(list_, entry.key.time);
    return;
  }
  AppendUpTo(list_, 2 * kMaxVarintBytes + entry.value.size(), [&](char* next) {
    next = StoreVarint(next, entry.value.size() << kListedKindBits |
                                 Number(large ? ListedKind::kLargeCell : ListedKind::kCell));
    next = StoreVarint(next, EncodeDelta(Micros(previous_), Micros(entry.key.time)));
    return StoreBytes(next, entry.value);
  });
  previous_ = entry.key.time;
}

FragmentCursor::FragmentCursor(const Fragment& fragment, const EntryFile* file,
                               ReadContext& context)
    : layout_(fragment.layout),
      data_(fragment.data),
      base_(fragment.base),
      file_(file),
      context_(&context) {
  valid_ = true;
  layout_.Varint();
  ReadColumn();
  Check();
}

void FragmentCursor::Next() {
  if (list_.empty()) {
    ReadColumn();
  } else {
    ReadListed();
  }
  Check();
}

void FragmentCursor::Seek(const EntryKey& target) {
  while (valid_ && Compare(entry_.key, target) < 0) {
    if (!list_.empty() && (target.kind > EntryKind::kCell || !entry_.key.SameColumn(target))) {
      list_ = {};
    }
    const char* const family = entry_.key.family.data();
    const bool in_family = CompareNames(entry_.key.family, target.family) == 0;
    Next();
    // A long seek mostly passes columns of one family. Within a family the pointer to its name does
    // not change, so this loop compares the pointer instead of the bytes.
    while (in_family && valid_ && entry_.key.family.data() == family &&
           CompareNames(entry_.key.qualifier, target.qualifier) < 0) {
      list_ = {};
      Next();
    }
  }
}

void FragmentCursor::ReadColumn() {
  EntryKey& key = entry_.key;
  while (!layout_.empty()) {
    const uint64_t item = layout_.Varint();
    const std::string_view name = layout_.Bytes(item >> 1);
    if ((item & kFamilyItem) == 0) {
      key.qualifier = name;
      const uint64_t head = data_.Varint();
      const std::string_view body = data_.Bytes(head >> 1);
      if ((head & kListedColumn) != 0) {
        list_ = ByteReader(body);
        previous_ = base_;
        return ReadListed();
      }
      key.kind = EntryKind::kCell;
      key.time = base_;
      entry_.value = body;
      entry_.large_value_in = nullptr;
      return;
    }
    const auto flags = layout_.Fixed<uint8_t>();
    key.family = name;
    entry_.aggregation = static_cast<Aggregation>(flags >> 1 & 7);
    if ((flags & kFamilyDeleted) != 0) {
      key = EntryKey::FamilyStart(name);
      entry_.value = {};
      entry_.large_value_in = nullptr;
      return;
    }
  }
  valid_ = false;
  if (!data_.empty()) data_.Fail();
}

void FragmentCursor::ReadListed() {
  const uint64_t head = list_.Varint();
  const bool large = ListedKindOf(head) == ListedKind::kLargeCell;
  entry_.large_value_in = large ? file_ : nullptr;
  if (head == Number(ListedKind::kTombstone)) {
    entry_.key.kind = EntryKind::kDeleteVersions;
    entry_.oldest_deleted = ReadTime(list_);
    entry_.key.time = ReadTime(list_);
    entry_.value = {};
    if (entry_.key.time < entry_.oldest_deleted) list_.Fail();
    return;
  }
  entry_.key.kind = EntryKind::kCell;
  entry_.key.time = previous_ = FromMicros(DecodeDelta(Micros(previous_), list_.Varint()));
  entry_.value = list_.Bytes(head >> kListedKindBits);
  if (ListedKindOf(head) >= ListedKind::kTombstone || (large && file_ == nullptr)) list_.Fail();
}

void FragmentCursor::Check() {
  const EntryKey& key = entry_.key;
  if (layout_.ok() && data_.ok() && list_.ok() && key.time >= kFirstTime &&
      key.qualifier.size() <= kMaxQualifierBytes &&
      (!valid_ || (!key.family.empty() && key.family.size() <= kMaxFamilyNameBytes))) [[likely]] {
    return;
  }
  valid_ = false;
  context_->Fail(file_ != nullptr ? Damaged(file_->path(), "a row is malformed")
                                  : absl::DataLossError("a row is malformed"));
}

}  // namespace widetable::internal
