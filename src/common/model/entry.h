// A source (a memtable or a run of sorted files) holds a row as a sorted stream of entries: cells
// and tombstones. A tombstone hides only the cells of older sources, never those of its own source.
#ifndef WIDETABLE_COMMON_MODEL_ENTRY_H_
#define WIDETABLE_COMMON_MODEL_ENTRY_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "common/base/coding.h"
#include "common/base/status.h"
#include "common/model/large_value.h"
#include "common/model/time.h"
#include "common/model/value_memory.h"
#include "widetable/row_reader.h"
#include "widetable/schema.h"

namespace widetable::internal {

// The kinds are declared in the order in which they sort within a family and a column.
enum class EntryKind : uint8_t {
  kDeleteFamily,
  kDeleteVersions,  // The time ranges of one column's tombstones do not overlap.
  kCell,
  // These two are never stored. They serve only as seek targets.
  kColumnEnd,
  kFamilyEnd,
};

// -1, 0 or 1, without a branch.
template <class T>
int Order(T a, T b) {
  return static_cast<int>(a > b) - static_cast<int>(a < b);
}

// Returns a number with the same sign as a.compare(b). Names are short, so this is faster than a
// call to memcmp. It branches only on the lengths, which repeat and so are predicted well, and not
// on the position of the first difference, which is unpredictable.
inline int CompareNames(std::string_view a, std::string_view b) {
  const size_t common = a.size() < b.size() ? a.size() : b.size();
  if (common > 16) return a.compare(b);
  // Compares the first `common` bytes as big-endian integers. One load starts at the front and one
  // ends at the back, and the two may overlap.
  int order = 0;
  if (common >= 8) {
    const auto word = [](const char* at) { return __builtin_bswap64(LoadFixed<uint64_t>(at)); };
    order = 2 * Order(word(a.data()), word(b.data())) +
            Order(word(a.data() + common - 8), word(b.data() + common - 8));
  } else if (common >= 4) {
    const auto ends = [common](const char* at) {
      return __builtin_bswap64(LoadFixed<uint32_t>(at) |
                               uint64_t{LoadFixed<uint32_t>(at + common - 4)} << 32);
    };
    order = Order(ends(a.data()), ends(b.data()));
  } else if (common > 0) {
    const auto all = [common](const char* at) {
      return static_cast<uint8_t>(at[0]) << 16 | static_cast<uint8_t>(at[common / 2]) << 8 |
             static_cast<uint8_t>(at[common - 1]);
    };
    order = Order(all(a.data()), all(b.data()));
  }
  return 2 * order + Order(a.size(), b.size());
}

struct EntryKey {
  std::string_view family = {};
  std::string_view qualifier = {};  // Empty for kDeleteFamily.
  EntryKind kind = EntryKind::kCell;
  // Newest first. For kDeleteVersions, the newest time that it deletes.
  Timestamp time = kLastTime;

  static EntryKey FamilyStart(std::string_view family) {
    return {family, {}, EntryKind::kDeleteFamily};
  }
  static EntryKey FamilyEnd(std::string_view family) { return {family, {}, EntryKind::kFamilyEnd}; }
  static EntryKey ColumnStart(std::string_view family, std::string_view qualifier) {
    return {family, qualifier, EntryKind::kDeleteVersions};
  }

  // Another place in the same column.
  EntryKey At(EntryKind other_kind, Timestamp other_time = kLastTime) const {
    return {family, qualifier, other_kind, other_time};
  }

  bool SameColumn(const EntryKey& other) const {
    return CompareNames(qualifier, other.qualifier) == 0 && CompareNames(family, other.family) == 0;
  }
};

inline int Compare(const EntryKey& a, const EntryKey& b) {
  if (const int order = CompareNames(a.family, b.family)) return order;
  if (a.kind != EntryKind::kFamilyEnd && b.kind != EntryKind::kFamilyEnd) {
    if (const int order = CompareNames(a.qualifier, b.qualifier)) return order;
  }
  if (a.kind != b.kind) return a.kind < b.kind ? -1 : 1;
  return Order(b.time, a.time);
}

// The buffers in which a scan reads large values ahead. Only sorted files know what they hold.
class ValueBuffers {
 public:
  virtual ~ValueBuffers() = default;
};

// What the cursors of one read share. A cursor that fails records why here, and ends. So whoever
// drives the cursors must check ok() before using anything that it got from them.
struct ReadContext {
  bool ok() const { return status.ok(); }
  void Fail(absl::Status error) { status.Update(std::move(error)); }

  // Returns true, and fails the read, if a stop was requested. Every loop whose length depends on
  // the data must call this.
  bool Stopped() {
    if (stop == nullptr || !stop->stop_requested()) [[likely]]
      return false;
    Fail(ReaderStopped());
    return true;
  }

  // Call it before making a copy of a value. If it returns false, the read has failed.
  bool ReserveValue(size_t bytes) {
    if (bytes < ValueMemory::kLargeBytes || value_memory == nullptr) [[likely]]
      return true;
    holds_value_memory = true;
    Fail(value_memory->Reserve(bytes));
    return ok();
  }

  absl::Status status = {};
  ReadStats stats = {};
  uint64_t bloom_checks = 0;
  uint64_t bloom_negatives = 0;
  uint64_t bloom_false_positives = 0;
  // False for a pass over data that is unlikely to be read again soon.
  bool fill_cache = true;
  // Whether it goes through rows in order, so that reading ahead may pay.
  bool scans = false;
  const std::stop_token* stop = nullptr;
  ValueMemory* value_memory = nullptr;
  bool holds_value_memory = false;

  // What it has had to read from files, and how many buffers it has for that. The buffers share a
  // fixed amount of memory.
  uint64_t bytes_loaded = 0;
  size_t read_buffers = 0;
  std::unique_ptr<ValueBuffers> value_buffers = nullptr;
};

// The file that entries came from.
class EntryFile {
 public:
  virtual const std::string& path() const = 0;
  // Returns the large value at `reference`, or nothing if it fails the context.
  virtual Cached<LargeValue> ReadLargeValue(std::string_view reference,
                                            ReadContext& context) const = 0;
  // A hint that it will soon be read.
  virtual void WillReadLargeValue(std::string_view reference) const = 0;

 protected:
  ~EntryFile() = default;
};

// Merging a sketch of 32 KiB for each input would make writes slow, and fill the memtable. So a
// memtable keeps the values of such a cell in a list, which readers merge.
struct UnmergedValue {
  std::string_view value;
  const UnmergedValue* earlier;
};

struct Entry {
  EntryKey key = {};
  Timestamp oldest_deleted = kFirstTime;  // For kDeleteVersions.
  // A cell's value; or, if `large_value_in` is set, a reference to it.
  std::string_view value = {};
  const EntryFile* large_value_in = nullptr;
  Aggregation aggregation = Aggregation::kNone;
  // The values that `value` has yet to be merged with. Only a TreeCursor sets it.
  const UnmergedValue* unmerged = nullptr;
  // The number of visible versions of the column that are newer than this cell. Set by Fold. After
  // a seek the count may be too low, but it is 0 only for the newest version, and the error never
  // changes what the family's GC rule decides.
  int64_t rank = 0;

  Interval deleted() const { return {oldest_deleted, key.time}; }

  // The cell's value. If that is large, it lasts as long as `holder` has it.
  std::string_view Value(ReadContext& context, Cached<LargeValue>& holder) const {
    if (large_value_in == nullptr) [[likely]]
      return value;
    holder = {};  // So that two large values are not in memory at once.
    holder = large_value_in->ReadLargeValue(value, context);
    return holder ? holder->bytes() : std::string_view();
  }
};

// Moves forward through one row's entries. An entry's bytes last until the cursor moves.
class EntryCursor {
 public:
  virtual ~EntryCursor() = default;

  bool valid() const { return valid_; }
  const Entry& entry() const { return entry_; }

  // These need a valid cursor.
  virtual void Next() = 0;
  // Moves to the first entry at or after `target`, and never backwards. `target` must not point
  // into this cursor's current entry.
  virtual void Seek(const EntryKey& target) = 0;

 protected:
  Entry entry_;
  bool valid_ = false;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_ENTRY_H_
