#ifndef WIDETABLE_STORAGE_SSTABLE_LARGE_VALUES_H_
#define WIDETABLE_STORAGE_SSTABLE_LARGE_VALUES_H_

#include <cstdint>
#include <memory>

#include "common/base/cache.h"
#include "common/model/entry.h"
#include "common/model/large_value.h"
#include "storage/sstable/data_file.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/frame_reader.h"

namespace widetable::internal {

// Whether a read should put what it is about to load in the cache. A long scan uses only free room:
// most of what it loads would be evicted again before the scan came back to it.
bool ShouldCache(Cache& cache, Extent extent, ReadContext& context);

// Returns a large value from the cache, or else the file. Nothing if it fails the context.
Cached<LargeValue> FetchLargeValue(const std::shared_ptr<const DataFile>& file, Extent extent,
                                   ReadContext& context);

// The reader that a scan keeps for the large values of `file`. It lasts until the next call.
//
// A tablet's values are spread over several files, but each of those has them in key order. So a
// scan reads each file from front to back.
FrameReader& ValueReaderFor(const std::shared_ptr<const DataFile>& file, ReadContext& context);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_LARGE_VALUES_H_
