// How many different inputs a HyperLogLog++ sketch has had.
#ifndef WIDETABLE_COMMON_MODEL_HLL_ESTIMATE_H_
#define WIDETABLE_COMMON_MODEL_HLL_ESTIMATE_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace widetable::internal {

// Linear counting, for a sparse sketch. `entries` is less than 2 to the power of `precision`.
int64_t EstimateFromEntries(size_t entries, int precision);

// Ertl's improved estimator, from "New cardinality estimation algorithms for HyperLogLog sketches"
// (2017). It corrects for the registers that are still empty or already full, and so needs none of
// the measured tables of bias that HLL++ has. No register may be above HighestRank(precision).
int64_t EstimateFromRegisters(std::string_view registers, int precision);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_HLL_ESTIMATE_H_
