#ifndef WIDETABLE_TOOLS_IMPORT_DECOMPRESSION_H_
#define WIDETABLE_TOOLS_IMPORT_DECOMPRESSION_H_

#include <memory>
#include <string_view>

#include "tools/import/byte_source.h"

namespace widetable::internal {

// What `source` holds, if `start`, its first bytes, has the magic number of gzip or zstd. Otherwise
// null. Files that were joined end to end are read as one, and damage is DataLoss. `source` must
// outlive the result.
std::unique_ptr<ByteSource> OpenDecompressor(ByteSource& source, std::string_view start);

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_DECOMPRESSION_H_
