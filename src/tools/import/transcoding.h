#ifndef WIDETABLE_TOOLS_IMPORT_TRANSCODING_H_
#define WIDETABLE_TOOLS_IMPORT_TRANSCODING_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/import/byte_source.h"

namespace widetable::internal {

// InvalidArgument unless iconv knows `encoding`.
absl::Status CheckEncoding(const std::string& encoding);

// The text of `source` as UTF-8. Bytes that are not in `encoding` are FailedPrecondition. `source`
// must outlive the result.
absl::StatusOr<std::unique_ptr<ByteSource>> Transcode(ByteSource& source,
                                                      const std::string& encoding);

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_TRANSCODING_H_
