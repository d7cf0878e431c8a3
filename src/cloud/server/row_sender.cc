#include "cloud/server/row_sender.h"

#include <chrono>
#include <functional>
#include <string>

#include "absl/strings/escaping.h"

namespace widetable::server {
namespace {

// How long rows wait for their response to fill.
constexpr std::chrono::milliseconds kPatience(50);
constexpr std::chrono::milliseconds kMarkInterval(250);

bool TakesMarks(std::string_view features) {
  std::string bytes;
  wire::v2::FeatureFlags flags;
  return absl::WebSafeBase64Unescape({features.data(), features.size()}, &bytes) &&
         flags.ParseFromString(bytes) && flags.last_scanned_row_responses();
}

}  // namespace

absl::Status RowSender::Send(internal::RowStream& rows) {
  const auto send = std::bind_front(&RowSender::SendResponse, this);
  rows.LimitValues(served_.value_memory);
  rows.ReportSkips([this](std::string_view key) { OnSkip(key); });
  for (Row row; rows.Next(row);) {
    if (!writer_.Add(row, send)) return CallStopped();
    // The end of a large value goes out now, while the scan still has memory reserved for it.
    const bool due =
        writer_.pending_bytes() >= 2 * kResponseBytes || Clock::now() - last_sent_ > kPatience;
    if (due && !writer_.Flush(send)) return CallStopped();
  }
  return rows.status();
}

void RowSender::Finish() {
  if (!last().chunks().empty() || last().has_request_stats()) stream_.SendLast(last());
}

bool RowSender::SendResponse(const wire::v2::ReadRowsResponse& response) {
  const bool sent = stream_.Send(response);
  last_sent_ = Clock::now();
  return sent;
}

// If sending fails, the call has been stopped, which the scan finds out by itself.
void RowSender::OnSkip(std::string_view key) {
  const Clock::duration silence = Clock::now() - last_sent_;
  if (silence < kPatience) return;
  if (writer_.pending_bytes() > 0) {
    writer_.Flush(std::bind_front(&RowSender::SendResponse, this));
  } else if (silence >= kMarkInterval) {
    // Even an empty response shows that the server is at work.
    wire::v2::ReadRowsResponse mark;
    if (may_name_skipped_rows_ && TakesMarks(served_.features))
      mark.mutable_last_scanned_row_key()->assign(key);
    SendResponse(mark);
  }
}

}  // namespace widetable::server
