#ifndef WIDETABLE_CLOUD_REMOTE_REMOTE_INDEXES_H_
#define WIDETABLE_CLOUD_REMOTE_REMOTE_INDEXES_H_

#include <memory>
#include <utility>

#include "cloud/remote/client.h"
#include "common/api/backend.h"

namespace widetable::remote {

// The indexes of a widetable server.
class RemoteIndexes final : public internal::IndexService {
 public:
  explicit RemoteIndexes(std::shared_ptr<Client> client) : client_(std::move(client)) {}

  absl::Status Create(const IndexSchema& index, const CatchUpOptions& options) override;
  absl::StatusOr<std::vector<IndexSchema>> List(std::optional<std::string_view> table) override;
  absl::Status Drop(const IndexSchema& index) override;
  absl::StatusOr<std::unique_ptr<internal::RowStream>> Query(
      const IndexSchema& index, const ByteRange& values, const IndexQueryOptions& options,
      internal::TransactionBackend* transaction) override;
  absl::StatusOr<IndexProgress> GetProgress(const IndexSchema& index) override;
  absl::Status CatchUp(const IndexSchema& index, const CatchUpOptions& options) override;
  absl::Status Compact(const IndexSchema& index) override;

 private:
  const std::shared_ptr<Client> client_;
};

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_REMOTE_INDEXES_H_
