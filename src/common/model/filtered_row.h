#ifndef WIDETABLE_COMMON_MODEL_FILTERED_ROW_H_
#define WIDETABLE_COMMON_MODEL_FILTERED_ROW_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "common/model/entry.h"
#include "common/model/filter_node.h"
#include "widetable/filter.h"

namespace widetable::internal {

// A row's visible cells, which can be gone through more than once.
class RowCells {
 public:
  virtual std::string_view key() const = 0;
  // Starts from the first cell. The cursor lasts until the next call.
  virtual EntryCursor& Open() = 0;

 protected:
  ~RowCells() = default;
};

// Returns a copy of `filter` that fails the read with Cancelled once `stop` is requested. This is
// for calls that take no stop token of their own. The result must not be nested in another filter.
Filter StoppableFilter(const Filter& filter, std::stop_token stop);

// Runs a filter over one row after another, a cell at a time, so memory use does not depend on the
// size of the row. For each cell, every filter also reports how much of the following data it would
// reject, and the cursor seeks past the cells that cannot reach the output. Conditions cost an
// extra pass over the row, which ends once each predicate has output a cell. A condition whose
// input depends on another one needs a later pass.
class FilteredRow {
 public:
  // A null filter passes everything.
  FilteredRow(const FilterNode* filter, ReadContext& context);

  void Start(RowCells& row);
  // Moves to the next cell of the output, if there is one.
  bool Next();

  const EntryKey& cell() const { return cursor_->entry().key; }
  std::string_view value() { return Value(output_[next_output_ - 1]); }
  // After value(): what holds that value, if it is large.
  const Cached<LargeValue>* large_value() const {
    const bool large = cursor_->entry().large_value_in != nullptr && large_value_;
    return large && !output_[next_output_ - 1].stripped ? &large_value_ : nullptr;
  }
  std::string_view label() const {
    const FilterNode* node = output_[next_output_ - 1].label;
    return node != nullptr ? std::string_view(node->text) : std::string_view();
  }

 private:
  // One output copy of the current cell, as the filters have changed it. An Interleave can produce
  // several copies.
  struct Copy {
    const FilterNode* label = nullptr;
    bool stripped = false;
  };
  using Copies = absl::InlinedVector<Copy, 4>;

  // What a filter will reject after the current cell.
  struct Skip {
    Reach reach = Reach::kNothing;
    // Whether it will also reject all that follows this column.
    bool last_column = false;
    Timestamp time = {};  // For kVersions: the newest timestamp that the filter may accept.
    std::string_view qualifier = {};  // For kQualifiers: the first one that it may accept.

    bool ShorterThan(const Skip& other) const;
  };

  // What a node remembers. Nodes are numbered in preorder.
  struct State {
    uint64_t column = 0;  // The column that `count` is for.
    int64_t count = 0;
    std::optional<bool> verdict;  // The node's decision for the whole row, once it is known.
    // Whether the node's output is unknown in this pass, because it has a condition without a
    // verdict.
    bool pending = false;
    bool deciding = false;  // Whether this pass runs the predicate of this condition.
  };

  void Rewind();
  void DecideConditions();
  bool PlanPass(const FilterNode& node, size_t number);
  void Advance();
  void FilterCell();

  Skip Apply(const FilterNode& node, size_t number, Copies& copies);
  Skip ApplyChain(const FilterNode& node, size_t number, Copies& copies);
  Skip ApplyInterleave(const FilterNode& node, size_t number, Copies& copies);
  Skip ApplyCondition(const FilterNode& node, size_t number, Copies& copies);
  Skip ApplyColumns(const ColumnSet& columns, Copies& copies) const;
  Skip ApplyInterval(const FilterNode& node, Copies& copies) const;
  Skip ApplyCount(const FilterNode& node, State& state, Copies& copies) const;
  bool PassesRow(const FilterNode& node);
  bool PassesValue(const FilterNode& node, Copy copy);
  std::string_view Value(Copy copy);

  const FilterNode* const filter_;
  ReadContext& context_;
  RowCells* row_ = nullptr;
  EntryCursor* cursor_ = nullptr;
  absl::InlinedVector<State, 4> states_;
  // The conditions of this pass whose predicates have output nothing yet.
  size_t undecided_ = 0;
  uint64_t random_ = 0;

  // About the current cell.
  bool started_ = false;
  uint64_t column_ = 0;
  Copies output_;
  Copies sunk_;
  size_t next_output_ = 0;
  Skip skip_;
  std::optional<std::string_view> value_;
  Cached<LargeValue> large_value_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_FILTERED_ROW_H_
