#ifndef WIDETABLE_CLOUD_REMOTE_PARTITION_H_
#define WIDETABLE_CLOUD_REMOTE_PARTITION_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cloud/remote/responses.h"
#include "cloud/remote/table_ref.h"
#include "cloud/wire/messages.h"
#include "widetable/mutation.h"
#include "widetable/timestamp.h"

namespace widetable::remote {

// Reads one partition of a change stream on Bigtable, and puts the pieces of its records together.
class Partition {
 public:
  struct Change {
    Timestamp time;
    std::string key;
    std::int32_t tiebreaker = 0;
    Mutation mutation;
  };

  // `table` must outlast it.
  Partition(const TableRef& table, wire::v2::ReadChangeStreamRequest request, Timestamp watermark,
            const std::stop_token& stop);

  // Reads one response, and returns the user's change that it completes, if any.
  absl::StatusOr<std::optional<Change>> Step();

  // The service expects no more changes from before this time.
  Timestamp watermark() const { return watermark_; }
  // Set once it has ended. That names its successors, unless it has reached the end time.
  const std::optional<wire::v2::ReadChangeStreamResponse::CloseStream>& closed() const {
    return closed_;
  }

 private:
  absl::StatusOr<std::optional<Change>> Add(
      const wire::v2::ReadChangeStreamResponse::DataChange& piece);
  absl::Status Reach(const std::string& token, const wire::v2::Timestamp& watermark);

  wire::v2::ReadChangeStreamRequest request_;  // For what follows the last whole record.
  Responses responses_;
  Timestamp watermark_;
  std::optional<wire::v2::ReadChangeStreamResponse::CloseStream> closed_;
  // The record so far. Its mutations are apart.
  std::optional<wire::v2::ReadChangeStreamResponse::DataChange> open_;
  wire::Repeated<wire::v2::Mutation> mutations_;
};

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_PARTITION_H_
