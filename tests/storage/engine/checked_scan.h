// Holds what a read returns against what the model says it should.
#ifndef WIDETABLE_TESTS_STORAGE_ENGINE_CHECKED_SCAN_H_
#define WIDETABLE_TESTS_STORAGE_ENGINE_CHECKED_SCAN_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/engine/history.h"
#include "support/model.h"

namespace widetable::test {

// Thrown when the database and the model differ.
struct Disagreement {
  // The same for the same sort of mistake, so that shrinking does not stray to another.
  std::string kind = {};
  std::string details = {};
};

// Throws unless the codes are equal. True if both are OK.
bool AgreeOnStatus(const char* call, const absl::Status& expected, const absl::Status& actual);

// Throws unless `actual` is in order and, where only one answer is right, is that answer.
void CompareCells(std::string_view key, const FilterRun& expected, ModelCells actual);

// A scan whose answer is worked out when it begins, and which may be read at leisure.
class CheckedScan {
 public:
  CheckedScan(const step::ReadRows& read, const ModelTable& table, RowReader reader);

  // Takes up to `count` rows or pieces from the reader.
  void Read(std::size_t count);
  // Takes the rest and compares. Returns the number of cells.
  std::size_t Finish();

 private:
  struct ExpectedRow {
    std::string key;
    FilterRun run;
  };
  struct ActualRow {
    std::string key;
    ModelCells cells;
  };

  void Take(const Row& piece);

  RowReader reader_;
  std::optional<std::size_t> piece_bytes_;
  std::vector<ExpectedRow> expected_;
  // A row may or may not have come through the filter.
  bool ambiguous_ = false;
  std::vector<ActualRow> actual_;
  bool inside_row_ = false;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_STORAGE_ENGINE_CHECKED_SCAN_H_
