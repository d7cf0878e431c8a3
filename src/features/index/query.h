#ifndef WIDETABLE_FEATURES_INDEX_QUERY_H_
#define WIDETABLE_FEATURES_INDEX_QUERY_H_

#include <memory>

#include "absl/status/statusor.h"
#include "common/api/backend.h"
#include "features/index/storage.h"
#include "widetable/byte_range.h"
#include "widetable/index.h"

namespace widetable::internal {

// The rows of Index::Query, and of Transaction::Query.
absl::StatusOr<std::unique_ptr<RowStream>> StartQuery(std::shared_ptr<const OpenIndex> index,
                                                      const ByteRange& values,
                                                      const IndexQueryOptions& options);
absl::StatusOr<std::unique_ptr<RowStream>> StartQuery(TransactionBackend& transaction,
                                                      std::shared_ptr<const OpenIndex> index,
                                                      const ByteRange& values,
                                                      const IndexQueryOptions& options);

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_INDEX_QUERY_H_
