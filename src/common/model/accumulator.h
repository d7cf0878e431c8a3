#ifndef WIDETABLE_COMMON_MODEL_ACCUMULATOR_H_
#define WIDETABLE_COMMON_MODEL_ACCUMULATOR_H_

#include <memory>
#include <string_view>

#include "common/model/aggregate.h"
#include "common/model/entry.h"
#include "common/model/hll_sketch.h"
#include "widetable/schema.h"

namespace widetable::internal {

// Combines the values of one cell of an aggregate family. It reuses its memory for the next cell.
class Accumulator {
 public:
  void Start(Aggregation aggregation);

  // For a distinct count, `value` is a sketch, or an input of 8 bytes, which no sketch is.
  void Add(std::string_view value);
  void Add(const UnmergedValue* values);

  // False if a sketch was malformed, and so was left out.
  bool ok() const { return ok_; }
  // The cell's value, after at least one Add. It lasts until the next call of any function.
  std::string_view Finish() { return counts_distinct() ? sketch_->Serialize() : total_.bytes(); }

 private:
  bool counts_distinct() const { return aggregation_ == Aggregation::kDistinctCount; }

  Aggregation aggregation_ = Aggregation::kNone;
  bool empty_ = true;
  bool ok_ = true;
  BigEndian total_;
  std::unique_ptr<HllSketch> sketch_;  // Every read has an Accumulator, and few need this.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_ACCUMULATOR_H_
