#include "storage/engine/checked_scan.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "support/row_text.h"

namespace widetable::test {
namespace {

bool Selects(const step::ReadRows& read, const std::string& key) {
  if (const std::optional<std::string>& last = read.options.resume_after) {
    if (read.options.reversed ? key >= *last : key <= *last) return false;
  }
  return std::ranges::count(read.rows.keys(), key) > 0 ||
         std::ranges::any_of(read.rows.ranges(),
                             [&](const RowRange& range) { return range.Contains(key); });
}

std::size_t BytesOf(const Cell& cell) {
  return cell.family().size() + cell.qualifier().size() + cell.value().size();
}

bool EndsWhereItShould(const Row& piece, std::size_t piece_bytes) {
  std::size_t bytes = 0;
  for (const Cell& cell : piece.cells()) {
    if (bytes >= piece_bytes) return false;
    bytes += BytesOf(cell);
  }
  return !piece.empty() && (bytes >= piece_bytes || !piece.continues());
}

template <class Rows>
std::string KeysOf(const Rows& rows) {
  std::string text;
  for (const auto& row : rows) text += " " + Escape(row.key);
  return text;
}

}  // namespace

bool AgreeOnStatus(const char* call, const absl::Status& expected, const absl::Status& actual) {
  if (expected.code() == actual.code()) return actual.ok();
  throw Disagreement{absl::StrCat(call, " should give ", absl::StatusCodeToString(expected.code()),
                                  " but gave ", absl::StatusCodeToString(actual.code())),
                     std::string(actual.message())};
}

void CompareCells(std::string_view key, const FilterRun& expected, ModelCells actual) {
  if (std::ranges::is_sorted(actual, Precedes)) {
    Normalize(actual);
    if (expected.ambiguous || actual == expected.output) return;
  }
  throw Disagreement{"wrong answer", absl::StrCat("row ", Escape(key),
                                                  "\n  should be: ", CellsText(expected.output),
                                                  "\n     but is: ", CellsText(actual))};
}

CheckedScan::CheckedScan(const step::ReadRows& read, const ModelTable& table, RowReader reader)
    : reader_(std::move(reader)), piece_bytes_(read.options.piece_bytes) {
  std::vector<std::string> keys;
  for (const auto& [key, row] : table.rows) {
    if (Selects(read, key)) keys.push_back(key);
  }
  if (read.options.reversed) std::ranges::reverse(keys);
  for (const std::string& key : keys) {
    if (expected_.size() == read.options.limit) break;
    FilterRun run = Evaluate(read.filter, key, CellsOf(table, key));
    run.key = {};
    ambiguous_ |= run.ambiguous;
    if (!run.output.empty()) expected_.push_back({key, std::move(run)});
  }
}

void CheckedScan::Read(std::size_t count) {
  if (count == 0) return;
  for (auto row = reader_.begin(); row != RowReader::end() && count > 0; ++row, --count) {
    AgreeOnStatus("A scan", absl::OkStatus(), row->status());
    Take(**row);
  }
}

void CheckedScan::Take(const Row& piece) {
  if (!inside_row_) actual_.push_back({std::string(piece.key()), {}});
  if (piece.key() != actual_.back().key ||
      !EndsWhereItShould(piece, piece_bytes_.value_or(std::numeric_limits<std::size_t>::max()))) {
    throw Disagreement{"wrong piece", absl::StrFormat("%s{%s}, continues: %d", Escape(piece.key()),
                                                      CellsText(piece), piece.continues())};
  }
  for (ModelCell& cell : CopyCells(piece)) actual_.back().cells.push_back(std::move(cell));
  inside_row_ = piece.continues();
}

std::size_t CheckedScan::Finish() {
  Read(std::numeric_limits<std::size_t>::max());
  if (inside_row_) throw Disagreement{"wrong piece", "the scan ended inside a row"};
  if (ambiguous_) return 0;
  if (!std::ranges::equal(expected_, actual_, {}, &ExpectedRow::key, &ActualRow::key)) {
    throw Disagreement{"wrong answer", "the keys\n  should be:" + KeysOf(expected_) +
                                           "\n    but are:" + KeysOf(actual_)};
  }
  std::size_t cells = 0;
  for (std::size_t i = 0; i < actual_.size(); ++i) {
    cells += actual_[i].cells.size();
    CompareCells(actual_[i].key, expected_[i].run, std::move(actual_[i].cells));
  }
  const ReadStats stats = reader_.stats();
  if (stats.rows_returned != actual_.size() || stats.cells_returned != cells ||
      stats.rows_seen < stats.rows_returned) {
    throw Disagreement{"wrong ReadStats",
                       absl::StrFormat("%d rows and %d cells were counted as %d of %d seen, and %d",
                                       actual_.size(), cells, stats.rows_returned, stats.rows_seen,
                                       stats.cells_returned)};
  }
  return cells;
}

}  // namespace widetable::test
