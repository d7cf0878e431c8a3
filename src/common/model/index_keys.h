// The row keys of an index's entries. They are stored, so they may never change.
//
//   entry = code(value) head(key)      and the rest of the key is the cell's qualifier
//   code  = FF escaped(value) 00 01                                if the value has up to 512 bytes
//         | FF escaped(its first 512 bytes) 00 02 XXH3(value)      if it has more
//
// Escaping writes 00 as 00 FF. So no code begins another, and entries sort by value and then by
// key. The first byte keeps them clear of most of the table's own keys, which are rows here too.
//
// The head of a key is its first 3,000 bytes. In a unique index it is empty instead, so that one
// lookup of a row finds all who hold a value.
#ifndef WIDETABLE_COMMON_MODEL_INDEX_KEYS_H_
#define WIDETABLE_COMMON_MODEL_INDEX_KEYS_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "widetable/byte_range.h"

namespace widetable::internal {

inline constexpr std::string_view kEntryFamily = "entry";
// No entry's row key is less.
inline constexpr std::string_view kFirstEntry = "\xff";

std::string ValueCode(std::string_view value);

// Where the entry for the row `key` lies.
struct EntryPlace {
  std::string row;
  std::string_view qualifier;  // A view of `key`.
  bool alone = false;          // Whether no other entry can be in that row.
};
EntryPlace PlaceOfEntry(std::string_view code, std::string_view key, bool unique = false);

// The code that an entry's row key begins with, if it is well formed.
std::optional<std::string_view> CodeOfEntry(std::string_view row);

// The DataLoss for a `part` of the index in `table` that no version of this code wrote.
absl::Status MalformedIndex(std::string_view table, std::string_view part);

// The rows that hold the entries for `values` and `keys`, and perhaps others.
RowRange EntryRows(const ByteRange& values, const RowRange& keys, bool unique);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_INDEX_KEYS_H_
