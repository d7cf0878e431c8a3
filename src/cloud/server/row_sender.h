#ifndef WIDETABLE_CLOUD_SERVER_ROW_SENDER_H_
#define WIDETABLE_CLOUD_SERVER_ROW_SENDER_H_

#include <cstddef>
#include <string_view>

#include "absl/status/status.h"
#include "cloud/server/clock.h"
#include "cloud/server/served.h"
#include "cloud/wire/chunk_writer.h"
#include "common/api/backend.h"

namespace widetable::server {

// Sends the rows of a scan in full responses, and sooner when a filter passes few. While it passes
// none, the client hears how far the scan has come, so that it neither gives up nor starts again.
class RowSender {
 public:
  // Small enough for the client to work on one response while we make the next.
  static constexpr size_t kResponseBytes = size_t{64} << 10;
  // For ScanOptions::piece_bytes, so that a scan holds little more than its largest value.
  static constexpr size_t kPieceBytes = kResponseBytes;

  RowSender(const Served& served, Stream<wire::v2::ReadRowsResponse>& stream,
            bool may_name_skipped_rows)
      : served_(served), stream_(stream), may_name_skipped_rows_(may_name_skipped_rows) {}

  // Sends all but the last response, which Finish does.
  absl::Status Send(internal::RowStream& rows);
  wire::v2::ReadRowsResponse& last() { return writer_.pending(); }
  void Finish();

 private:
  bool SendResponse(const wire::v2::ReadRowsResponse& response);
  void OnSkip(std::string_view key);

  const Served& served_;
  Stream<wire::v2::ReadRowsResponse>& stream_;
  const bool may_name_skipped_rows_;
  wire::ChunkWriter writer_{kResponseBytes};
  Clock::time_point last_sent_ = Clock::now();
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_ROW_SENDER_H_
