// The cells of a family with Aggregation::kDistinctCount. Each holds a HyperLogLog++ sketch of its
// inputs in the format of ZetaSketch, which BigQuery's HLL_COUNT functions use too.
//
// These functions also take a sketch of 64-bit integers that another program made. One with a
// precision above 15, or a sparse precision above 20, is reduced to that first. Anything else is
// InvalidArgument, including a sketch of another type of value.
#ifndef WIDETABLE_DISTINCT_COUNT_H_
#define WIDETABLE_DISTINCT_COUNT_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace widetable {

// About how many different inputs `sketch` has had. The standard error is 0.6% at precision 15.
absl::StatusOr<std::int64_t> EstimateDistinctCount(std::string_view sketch);

// The sketch of all inputs of `sketches`, which is what a cell holds after a MergeToCell of each.
// It has the lowest of their precisions.
absl::StatusOr<std::string> MergeSketches(std::span<const std::string_view> sketches);

}  // namespace widetable

#endif  // WIDETABLE_DISTINCT_COUNT_H_
