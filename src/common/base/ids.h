#ifndef WIDETABLE_COMMON_BASE_IDS_H_
#define WIDETABLE_COMMON_BASE_IDS_H_

#include <cstdint>

namespace widetable::internal {

// Random. It ties each file to its database.
enum class DatabaseId : uint64_t {};
// Never reused in a database, so a dropped table's rows cannot pass for a new table's.
enum class TableId : uint32_t {};
// The number in the name of a log or a sorted file.
enum class FileId : uint64_t {};
// A commit's place in the order of commits. The first is 1, and there are no gaps.
enum class Sequence : uint64_t {};

inline constexpr Sequence kLastSequence{UINT64_MAX};

template <class Id>
constexpr uint64_t Number(Id id) {
  return static_cast<uint64_t>(id);
}

template <class Id>
constexpr Id After(Id id) {
  return static_cast<Id>(Number(id) + 1);
}

template <class Id>
constexpr Id Before(Id id) {
  return static_cast<Id>(Number(id) - 1);
}

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_IDS_H_
