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

// `filter`, but a stop request fails the call that runs it with Cancelled. This is for a call that
// takes no stop token of its own. The result must not become a member of another filter.
Filter StoppableFilter(const Filter& filter, std::stop_token stop);

// Runs a filter over one row after another, a cell at a time, in memory that does not depend on the
// row. With each cell, every filter says how much of what follows it would reject, and the cursor
// seeks past what all agree on. A condition costs an extra pass, up to its predicate's first cell.
class FilteredRow {
 public:
  // A null filter passes everything.
  FilteredRow(const FilterNode* filter, ReadContext& context);

  void Start(RowCells& row);
  // Moves to the next cell of the output, if there is one.
  bool Next();

  const EntryKey& cell() const { return cursor_->entry().key; }
  std::string_view value() { return Value(output_[next_output_ - 1]); }
  std::string_view label() const {
    const FilterNode* node = output_[next_output_ - 1].label;
    return node != nullptr ? std::string_view(node->text) : std::string_view();
  }

 private:
  // What filters have made of the current cell. An interleave can make several.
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
    Timestamp time = {};                    // For kVersions: the newest that it may want.
    const ByteRange* qualifiers = nullptr;  // For kQualifiers: it may want this range's start.

    bool ShorterThan(const Skip& other) const;
  };

  // What a node remembers. Nodes are numbered in preorder.
  struct State {
    uint64_t column = 0;  // The column that `count` is for.
    int64_t count = 0;
    std::optional<bool> verdict;  // On the whole row.
  };

  void Rewind();
  void Decide(const FilterNode& node, size_t number);
  void Advance();
  void FilterCell();

  Skip Apply(const FilterNode& node, size_t number, Copies& copies);
  Skip ApplyChain(const FilterNode& node, size_t number, Copies& copies);
  Skip ApplyInterleave(const FilterNode& node, size_t number, Copies& copies);
  Skip ApplyCondition(const FilterNode& node, size_t number, Copies& copies);
  Skip ApplyColumnRange(const FilterNode& node, Copies& copies) const;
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
  std::optional<size_t> deciding_;  // The condition that this pass is for.
  uint64_t random_ = 0;

  // About the current cell.
  bool started_ = false;
  uint64_t column_ = 0;
  Copies output_;
  Copies sunk_;
  size_t next_output_ = 0;
  Skip skip_;
  std::optional<std::string_view> value_;
  std::string large_value_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_FILTERED_ROW_H_
