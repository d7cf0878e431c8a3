// The limits on what is imported, which bound the memory that a file can take. Past one, reading
// ends with OutOfRange. docs/command-line.md states them.
#ifndef WIDETABLE_TOOLS_IMPORT_FILE_LIMITS_H_
#define WIDETABLE_TOOLS_IMPORT_FILE_LIMITS_H_

#include <cstddef>

#include "widetable/limits.h"

namespace widetable::internal {

inline constexpr std::size_t kMaxLineBytes = kMaxRowBytes;
// Also for each line above the header.
inline constexpr std::size_t kMaxHeaderBytes = std::size_t{4} << 20;
// For the blank lines before the first record, with all that is above them.
inline constexpr std::size_t kMaxLeadingBytes = std::size_t{16} << 20;
// In JSON, the members of nested objects count too, and an array counts as one.
inline constexpr std::size_t kMaxLineFields = 100'000;

// Room for the largest value, where JSON may spend six bytes on one.
inline constexpr std::size_t kMaxExportLineBytes = std::size_t{768} << 20;
// A cell takes five.
inline constexpr std::size_t kMaxExportJsonValues = 5'000'000;

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_FILE_LIMITS_H_
