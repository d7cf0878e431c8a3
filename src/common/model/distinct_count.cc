#include "widetable/distinct_count.h"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/hll_sketch.h"

namespace widetable {

absl::StatusOr<std::int64_t> EstimateDistinctCount(std::string_view sketch) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<std::int64_t> {
    internal::HllSketch parsed;
    WT_RETURN_IF_ERROR(parsed.Merge(sketch));
    return parsed.Estimate();
  });
}

absl::StatusOr<std::string> MergeSketches(std::span<const std::string_view> sketches) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<std::string> {
    internal::HllSketch all;
    for (const std::string_view sketch : sketches) WT_RETURN_IF_ERROR(all.Merge(sketch));
    return std::string(all.Serialize());
  });
}

}  // namespace widetable
