// The row keys of an index's entries. They are stored, so they may never change.
//
//   entry = code(value) head(key)      and the rest of the key is the cell's qualifier
//   code  = FF escaped(value) 00 01                                if the value has up to 512 bytes
//         | FF escaped(its first 512 bytes) 00 02 XXH3(value)      if it has more
//
// Escaping writes 00 as 00 FF. So no code begins another, and entries sort by value and then by
// key. The first byte keeps them clear of most of the table's own keys, which are rows here too.
#ifndef WIDETABLE_FEATURES_INDEX_ENTRY_KEYS_H_
#define WIDETABLE_FEATURES_INDEX_ENTRY_KEYS_H_

#include <optional>
#include <string>
#include <string_view>

#include "widetable/byte_range.h"

namespace widetable::internal {

std::string ValueCode(std::string_view value);

// Where the entry for the row `key` lies.
struct EntryPlace {
  std::string row;
  std::string_view qualifier;  // A view of `key`.
};
EntryPlace PlaceOfEntry(std::string_view code, std::string_view key);

// The code that an entry's row key begins with, if it is well formed.
std::optional<std::string_view> CodeOfEntry(std::string_view row);

// The rows that hold the entries for `values` and `keys`, and perhaps others.
RowRange EntryRows(const ByteRange& values, const RowRange& keys);

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_INDEX_ENTRY_KEYS_H_
