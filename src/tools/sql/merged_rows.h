#ifndef WIDETABLE_TOOLS_SQL_MERGED_ROWS_H_
#define WIDETABLE_TOOLS_SQL_MERGED_ROWS_H_

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"

namespace widetable::internal::vtab {

// The rows of several readers, in the order of their keys without the first few bytes.
class MergedRows {
 public:
  MergedRows(size_t ignored_bytes, bool reversed)
      : ignored_bytes_(ignored_bytes), reversed_(reversed) {}

  // Only before the first Next.
  void Add(RowReader reader) { readers_.push_back(std::move(reader)); }

  // Null at the end, after which it must not be called again. The row lasts until the next call.
  absl::StatusOr<const Row*> Next();

 private:
  struct Head {
    std::string_view tail;
    RowReader* reader = nullptr;
    const Row* row = nullptr;
  };

  std::vector<RowReader> readers_;
  std::vector<Head> heap_;  // The row that was returned last is at the back, and the rest a heap.
  size_t ignored_bytes_;
  bool reversed_;
};

}  // namespace widetable::internal::vtab

#endif  // WIDETABLE_TOOLS_SQL_MERGED_ROWS_H_
