// The packed form of a row's entries, which the log, the memtable and sorted files all use.
// docs/file-formats.md gives the bytes.
#ifndef WIDETABLE_COMMON_MODEL_FRAGMENT_H_
#define WIDETABLE_COMMON_MODEL_FRAGMENT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/coding.h"
#include "common/model/entry.h"
#include "common/model/time.h"

namespace widetable::internal {

struct Fragment {
  // The names of the families and columns. Rows with the same columns can share one layout.
  std::string_view layout = {};
  // The contents of each column in turn.
  std::string_view data = {};
  // What the timestamps are relative to.
  Timestamp base = kFirstTime;
  // True if the fragment has at least one cell, no tombstones, one version per column, every
  // timestamp equal to `base`, and no large values. Most rows are plain, and a plain row can be
  // copied without being decoded.
  bool plain = false;

  bool empty() const { return layout.size() <= 1; }
  size_t size() const { return layout.size() + data.size(); }
  uint64_t columns() const { return ByteReader(layout).Varint(); }
};

// The low bit of an item's head in a layout, and of a column's head in the data.
inline constexpr uint64_t kFamilyItem = 1;
inline constexpr uint64_t kListedColumn = 1;

// The low bits of an entry's head in a listed column.
enum class ListedKind : uint8_t { kCell, kLargeCell, kTombstone };
inline constexpr int kListedKindBits = 2;
inline ListedKind ListedKindOf(uint64_t head) {
  return static_cast<ListedKind>(head & ((1 << kListedKindBits) - 1));
}

// The byte that follows a family's name in a layout.
inline constexpr uint8_t kFamilyDeleted = 1;
inline uint8_t FamilyFlags(Aggregation aggregation, bool deleted) {
  return static_cast<uint8_t>(static_cast<uint8_t>(aggregation) << 1 |
                              (deleted ? kFamilyDeleted : 0));
}

class FragmentBuilder {
 public:
  FragmentBuilder() { Clear(); }

  // Entries come in order. If `large`, the entry's value is a reference to one.
  void Add(const Entry& entry, bool large = false);

  bool empty() const { return family_.size == 0; }
  size_t size() const { return layout_.size() + data_.size() + list_.size(); }

  // The result lasts until Clear, which must come before the next Add.
  Fragment Finish();
  void Clear();

 private:
  // A name in layout_.
  struct Name {
    size_t offset = 0;
    size_t size = 0;
  };

  std::string_view Text(Name name) const { return {layout_.data() + name.offset, name.size}; }
  Name AppendName(std::string_view name, uint64_t kind);
  void StartColumn(const Entry& entry, bool large);
  void EndColumn();
  void List(const Entry& entry, bool large);

  std::string layout_;  // Begins with room for the number of columns.
  std::string data_;
  std::string list_;  // The entries of the open column, unless it is a lone cell at the base.
  Name family_;
  Name qualifier_;
  size_t column_offset_ = 0;  // In data_.
  uint64_t columns_ = 0;
  Timestamp base_;
  Timestamp previous_;
  bool in_column_ = false;
  bool has_base_ = false;
  bool plain_ = true;
};

class FragmentCursor final : public EntryCursor {
 public:
  // `file` is null for a fragment in memory, which has no large values.
  FragmentCursor(const Fragment& fragment, const EntryFile* file, ReadContext& context);

  void Next() override;
  void Seek(const EntryKey& target) override;

 private:
  void ReadColumn();
  void ReadListed();
  void Check();

  ByteReader layout_;
  ByteReader data_;
  ByteReader list_;
  Timestamp base_;
  Timestamp previous_;
  const EntryFile* file_;
  ReadContext* context_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_FRAGMENT_H_
