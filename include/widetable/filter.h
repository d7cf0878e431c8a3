#ifndef WIDETABLE_FILTER_H_
#define WIDETABLE_FILTER_H_

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "widetable/byte_range.h"
#include "widetable/internal/floating_point.h"
#include "widetable/timestamp.h"

namespace widetable {

namespace internal {
struct Access;
struct FilterNode;
}  // namespace internal

// An element of Filter::Columns.
struct ColumnName {
  std::string family = {};
  std::string qualifier = {};

  friend auto operator<=>(const ColumnName&, const ColumnName&) = default;
};

// Chooses and transforms the cells of each row that is read. A row with no cell left is not
// returned. Filters see only the cells that the family's GcRule keeps.
//
//   Filter temp = Filter::Chain({Filter::Column("metrics", "temp"), Filter::Latest(1)});
//
// A Filter is checked and compiled when it is built, so build it once. It is immutable, owns its
// bytes, is cheap to copy, and may be used by many threads. A read that is given a malformed filter
// returns its status(); one whose filter names a family that the table lacks returns NotFound.
//
// Filters on families, columns, timestamps and limits seek past what they reject. Filters on values
// and row keys must look at every candidate: RowReader::stats() shows what that costs.
class Filter {
 public:
  // Passes every cell.
  Filter() = default;
  static Filter PassAll() { return {}; }
  static Filter BlockAll();

  // Cells by where they are.
  static Filter Family(std::string_view family);
  static Filter Column(std::string_view family, std::string_view qualifier);
  // These columns, named in any order. One that is named twice is returned once, and an empty list
  // passes nothing. The names count towards kMaxFilterBytes.
  static Filter Columns(std::vector<ColumnName> columns);
  static Filter ColumnRange(std::string_view family, ByteRange qualifiers);

  // Cells by time.
  static Filter TimestampRange(const TimeRange& range);
  // The newest `versions` cells of each column. At least 1.
  static Filter Latest(std::int64_t versions);
  static void Latest(const internal::FloatingPoint auto& versions) = delete;
  // The newest cell of each column whose timestamp is at or before `time`.
  static Filter AsOf(Timestamp time);

  // Cells by value.
  static Filter Value(std::string_view value);
  static Filter ValueRange(ByteRange values);
  // Values as long as `mask`, which is not empty, that have all of its bits set.
  static Filter ValueBitmask(std::string_view mask);

  // A pattern is RE2, over bytes rather than UTF-8, and must match the whole field. "." matches any
  // byte but a newline, and "\C" any byte. "(?i)" folds only the ASCII letters. A row key's pattern
  // may not be empty, and a family's may not hold ":".
  static Filter RowKeyRegex(std::string_view pattern);
  static Filter FamilyRegex(std::string_view pattern);
  static Filter QualifierRegex(std::string_view pattern);
  static Filter ValueRegex(std::string_view pattern);

  // Each whole row with `probability`, above 0 and below 1, drawn afresh by each read.
  static Filter RowSample(double probability);
  // The first `cells` of each row. At least 1.
  static Filter CellsPerRowLimit(std::int64_t cells);
  static void CellsPerRowLimit(const internal::FloatingPoint auto& cells) = delete;
  // All but the first `cells` of each row. At least 0.
  static Filter CellsPerRowOffset(std::int64_t cells);
  static void CellsPerRowOffset(const internal::FloatingPoint auto& cells) = delete;

  // Empties each value. Large values are then not read from disk at all.
  static Filter StripValue();
  // Gives each cell a label of 1 to 15 of the characters a-z 0-9 -. A cell has one label at most,
  // so only one member of a chain may hold a Label.
  static Filter Label(std::string_view label);

  // Each filter gets the output of the one before. A chain of none passes everything.
  static Filter Chain(std::vector<Filter> filters);
  // Each filter gets the input, and their outputs are merged in cell order. Duplicates stay, and
  // count as cells for the filters that follow. An interleave of none passes nothing.
  static Filter Interleave(std::vector<Filter> filters);
  // `if_true` for a row in which `predicate` outputs a cell, and `if_false` for any other. All
  // three get the same input.
  static Filter Condition(Filter predicate, Filter if_true, Filter if_false = BlockAll());
  // Sends its input straight to the read's result, and nothing to the filters around it. Not
  // allowed inside a Condition.
  static Filter Sink();

  // InvalidArgument, with the cause, if this filter or one inside it is malformed.
  absl::Status status() const;

 private:
  friend struct internal::Access;

  std::shared_ptr<const internal::FilterNode> node_;  // Null passes everything.
};

}  // namespace widetable

#endif  // WIDETABLE_FILTER_H_
