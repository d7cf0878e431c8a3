// Filters as plain functions from a list of cells to a list of cells, each beside the real Filter
// that must agree with it.
#ifndef WIDETABLE_TESTS_SUPPORT_MODEL_FILTER_H_
#define WIDETABLE_TESTS_SUPPORT_MODEL_FILTER_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "widetable/filter.h"
#include "widetable/row.h"
#include "widetable/schema.h"
#include "widetable/timestamp.h"

namespace widetable::test {

struct ModelCell {
  std::string family = {};
  std::string qualifier = {};
  Timestamp timestamp = {};
  std::string value = {};
  std::string label = {};

  friend bool operator==(const ModelCell&, const ModelCell&) = default;
};
using ModelCells = std::vector<ModelCell>;

ModelCells CopyCells(const Row& row);
// As CellsText in row_text.h.
std::string CellsText(const ModelCells& cells);

// The order of a Row, in which copies of one cell tie.
bool Precedes(const ModelCell& a, const ModelCell& b);
// Puts cells in that order, and breaks the ties by value and label.
void Normalize(ModelCells& cells);

// The evaluation of a filter on one row.
struct FilterRun {
  std::string_view key = {};
  // What sinks have sent, and in the end the whole result, normalized.
  ModelCells output = {};
  // A count cut between unlike copies of a cell. They come in any order, so `output` is only one of
  // several right answers.
  bool ambiguous = false;
};

struct ModelFilter {
  using Function = std::function<ModelCells(ModelCells input, FilterRun& run)>;

  // Keeps the cells for which `keep` is true.
  static ModelFilter Where(Filter real, std::string text,
                           std::function<bool(std::string_view key, const ModelCell& cell)> keep);
  static ModelFilter Latest(std::int64_t versions);
  static ModelFilter AsOf(Timestamp time);
  static ModelFilter CellsPerRowLimit(std::int64_t cells);
  static ModelFilter CellsPerRowOffset(std::int64_t cells);
  static ModelFilter StripValue();
  static ModelFilter Label(const std::string& label);
  static ModelFilter Chain(const std::vector<ModelFilter>& members);
  static ModelFilter Interleave(const std::vector<ModelFilter>& members);
  static ModelFilter Condition(const ModelFilter& predicate, const ModelFilter& if_true,
                               const ModelFilter& if_false);
  static ModelFilter Sink();

  Filter real = {};
  std::string text = "PassAll";
  Function function = [](ModelCells input, FilterRun& /*run*/) { return input; };
  // What it asks of a table: these families.
  std::vector<std::string> families = {};
};

// The error, if any, of using the filter on a table with `schema`.
absl::Status CheckFilter(const ModelFilter& filter, const TableSchema& schema);

FilterRun Evaluate(const ModelFilter& filter, std::string_view key, ModelCells cells);

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_MODEL_FILTER_H_
