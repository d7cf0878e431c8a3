// The limits of what widetable accepts. Past one, a call returns InvalidArgument naming the limit
// (FailedPrecondition for a row too large to read). Those of keys, values, mutations and rows
// follow Cloud Bigtable's. Later versions may loosen any.
#ifndef WIDETABLE_LIMITS_H_
#define WIDETABLE_LIMITS_H_

#include <cstddef>

namespace widetable {

inline constexpr std::size_t kMaxRowKeyBytes = std::size_t{4} << 10;
inline constexpr std::size_t kMaxQualifierBytes = std::size_t{16} << 10;
inline constexpr std::size_t kMaxValueBytes = std::size_t{100} << 20;

// The families, qualifiers and values of a mutation's operations, added up.
inline constexpr std::size_t kMaxMutationBytes = std::size_t{256} << 20;
// Operations in a Mutation or a RowUpdate.
inline constexpr std::size_t kMaxOperations = 100'000;
// The families, qualifiers and values of the cells in one Row, added up. A stored row may be
// larger: read it with a filter, or in pieces (ScanOptions::piece_bytes).
inline constexpr std::size_t kMaxRowBytes = std::size_t{256} << 20;

// The keys and mutations that a transaction has written, and the keys and ranges that it has read.
// Each write counts about 100 bytes more, and each read about 20.
inline constexpr std::size_t kMaxTransactionBytes = std::size_t{128} << 20;
// The calls of DropRows in one transaction.
inline constexpr std::size_t kMaxTransactionDrops = 10'000;

// The entries of TableSchema::types.
inline constexpr std::size_t kMaxColumnTypes = 2'000;

// A filter without members has depth 1.
inline constexpr int kMaxFilterDepth = 20;
// The bytes of a filter's arguments, and two for each filter in it.
inline constexpr std::size_t kMaxFilterBytes = 20'480;
// The copies of one cell that a filter's interleaves could make.
inline constexpr std::size_t kMaxFilterCopies = 10'240;

inline constexpr std::size_t kMaxTableNameBytes = 50;
inline constexpr std::size_t kMaxFamilyNameBytes = 64;
// The rules in one GcRule, itself included.
inline constexpr std::size_t kMaxGcRuleParts = 100;
// TableSchema::split_keys.
inline constexpr std::size_t kMaxSplitKeys = 1'000;

// The least Options::memory_budget.
inline constexpr std::size_t kMinMemoryBudget = std::size_t{8} << 20;

}  // namespace widetable

#endif  // WIDETABLE_LIMITS_H_
