// The producer's side of an Arrow stream.
#ifndef WIDETABLE_FEATURES_ARROW_BATCH_SOURCE_H_
#define WIDETABLE_FEATURES_ARROW_BATCH_SOURCE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "features/arrow/nodes.h"
#include "widetable/arrow.h"

namespace widetable::internal {

// A batch ends with the record that reaches either bound. With a row of kMaxRowBytes on top, its
// offsets still fit in 32 bits.
inline constexpr std::size_t kArrowBatchBytes = std::size_t{16} << 20;
inline constexpr std::int64_t kArrowBatchRecords = 32'768;

class BatchSource {
 public:
  virtual ~BatchSource() = default;

  virtual std::vector<OwnedSchema> Fields() const = 0;
  // The next batch's columns, of equal length, which is 0 at the end. There is at least one column.
  // It is not called again after an error.
  virtual absl::StatusOr<std::vector<OwnedArray>> Next() = 0;
};

ArrowStream StreamOf(std::unique_ptr<BatchSource> source);

// The error number that stands for a status in a stream, and the code that stands for one.
int ArrowErrorNumber(absl::StatusCode code);
absl::StatusCode CodeOfArrowError(int number);

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_ARROW_BATCH_SOURCE_H_
