#ifndef WIDETABLE_ROW_READER_H_
#define WIDETABLE_ROW_READER_H_

#include <cstdint>
#include <iterator>
#include <memory>

#include "absl/base/attributes.h"
#include "absl/status/statusor.h"
#include "widetable/internal/reader_iterator.h"
#include "widetable/row.h"

namespace widetable {

namespace internal {
struct Access;
class RowStream;
}  // namespace internal

// The work that a read has done so far. Far more seen than returned means that the filter, and not
// the row key, is doing the searching.
struct ReadStats {
  // Rows looked at, including deleted and expired ones that compaction has yet to remove.
  std::uint64_t rows_seen = 0;
  std::uint64_t rows_returned = 0;
  // Cells shown to the filter. Those passed over, which depend on how a row is stored, do not
  // count.
  std::uint64_t cells_seen = 0;
  std::uint64_t cells_returned = 0;
  // Blocks of rows and large values looked at, and how many of them were not in the cache.
  std::uint64_t blocks_seen = 0;
  std::uint64_t blocks_read = 0;
};

// The rows of Table::ReadRows, read one at a time as the loop asks for them:
//
//   for (const absl::StatusOr<Row>& row : table.ReadRows(RowRange::Prefix("dev-7#"))) {
//     if (!row.ok()) return row.status();
//     Use(*row);
//   }
//
// A failure is the last element, so it cannot pass for the end. Each row reuses the memory of the
// one before: copy a Row to keep it.
//
// A reader sees the table as it was when ReadRows was called. Until it ends or is destroyed, it
// keeps that state's memory and files. It is for one thread at a time.
//
// It makes one pass: begin() gives the current row, so a loop after a `break` sees that row again.
// Moving the reader invalidates its iterators, and leaves it ended.
class RowReader {
 public:
  using Iterator = internal::ReaderIterator<RowReader, Row>;

  RowReader(RowReader&& other) noexcept;
  RowReader& operator=(RowReader&& other) noexcept;
  ~RowReader();

  Iterator begin() ABSL_ATTRIBUTE_LIFETIME_BOUND;
  static std::default_sentinel_t end() { return {}; }

  // The work so far. It may be called after the end too.
  ReadStats stats() const;

 private:
  friend Iterator;
  friend struct internal::Access;
  friend class Index;
  friend class KeyFormat;
  friend class Table;
  friend class Transaction;
  explicit RowReader(absl::StatusOr<std::unique_ptr<internal::RowStream>> stream);

  void Advance();

  std::unique_ptr<internal::RowStream> stream_;  // Null after the end or a failure.
  absl::StatusOr<Row> current_;
  ReadStats final_stats_;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace widetable

#endif  // WIDETABLE_ROW_READER_H_
