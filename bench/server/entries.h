#ifndef WIDETABLE_BENCH_SERVER_ENTRIES_H_
#define WIDETABLE_BENCH_SERVER_ENTRIES_H_

#include <chrono>
#include <cstddef>
#include <string_view>
#include <vector>

#include "bench/data/datasets.h"
#include "widetable/mutation.h"

namespace widetable::bench {

inline constexpr std::string_view kFamily = "f";

// Rows of the features workload, with timestamps that any table takes.
inline std::vector<RowMutation> MakeEntries(std::size_t count) {
  const Rows rows = Features(count);
  std::vector<RowMutation> entries(count);
  std::vector<CellInput> buffer;
  for (std::size_t i = 0; i < count; ++i) {
    entries[i].key = rows.keys[i];
    for (const CellInput& cell : rows.Cells(i, buffer)) {
      entries[i].mutation.Set(kFamily, cell.qualifier, cell.value,
                              std::chrono::floor<std::chrono::milliseconds>(cell.timestamp));
    }
  }
  return entries;
}

}  // namespace widetable::bench

#endif  // WIDETABLE_BENCH_SERVER_ENTRIES_H_
