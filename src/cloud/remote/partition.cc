#include "cloud/remote/partition.h"

#include <algorithm>
#include <utility>

#include "cloud/wire/data.h"
#include "cloud/wire/status.h"
#include "cloud/wire/times.h"
#include "common/base/status.h"

namespace widetable::remote {

Partition::Partition(const TableRef& table, wire::v2::ReadChangeStreamRequest request,
                     Timestamp watermark, const std::stop_token& stop)
    : request_(std::move(request)),
      responses_(table, table.Data("ReadChangeStream").Until(stop), std::chrono::seconds(5)),
      watermark_(watermark) {}

absl::StatusOr<std::optional<Partition::Change>> Partition::Step() {
  wire::v2::ReadChangeStreamResponse response;
  const auto resume = [this] {
    open_.reset();
    return &request_;
  };
  WT_ASSIGN_OR_RETURN(const bool more, responses_.Next(resume, response));
  if (!more) return absl::InternalError("the server ended a change stream without closing it");
  if (response.has_data_change()) return Add(response.data_change());
  if (response.has_heartbeat()) {
    WT_RETURN_IF_ERROR(Reach(response.heartbeat().continuation_token().token(),
                             response.heartbeat().estimated_low_watermark()));
  } else if (response.has_close_stream()) {
    closed_ = response.close_stream();
    if (closed_->continuation_tokens().empty())
      WT_RETURN_IF_ERROR(wire::FromWire(closed_->status()));
  }
  return std::nullopt;
}

absl::StatusOr<std::optional<Partition::Change>> Partition::Add(
    const wire::v2::ReadChangeStreamResponse::DataChange& piece) {
  using DataChange = wire::v2::ReadChangeStreamResponse::DataChange;
  if (open_.has_value() != (piece.type() == DataChange::CONTINUATION))
    return absl::InternalError("the pieces of a change record are out of order");
  if (!open_) {
    open_ = piece;
    open_->clear_chunks();
    mutations_.Clear();
  }
  for (const auto& chunk : piece.chunks()) {
    if (chunk.chunk_info().chunked_value_offset() == 0) {
      *mutations_.Add() = chunk.mutation();
    } else if (!mutations_.empty() && std::ssize(mutations_.rbegin()->set_cell().value()) ==
                                          chunk.chunk_info().chunked_value_offset()) {
      mutations_.rbegin()->mutable_set_cell()->mutable_value()->append(
          chunk.mutation().set_cell().value());
    } else {
      return absl::InternalError("the pieces of a value in a change record do not fit together");
    }
  }
  if (!piece.done()) return std::nullopt;
  const DataChange first = *std::exchange(open_, std::nullopt);
  WT_RETURN_IF_ERROR(Reach(piece.token(), piece.estimated_low_watermark()));
  if (first.type() != DataChange::USER) return std::nullopt;
  Change change = {
      .time = {}, .key = first.row_key(), .tiebreaker = first.tiebreaker(), .mutation = {}};
  WT_ASSIGN_OR_RETURN(change.time, wire::FromWire(first.commit_timestamp()));
  WT_ASSIGN_OR_RETURN(change.mutation, wire::FromWire(mutations_));
  return change;
}

absl::Status Partition::Reach(const std::string& token, const wire::v2::Timestamp& watermark) {
  WT_ASSIGN_OR_RETURN(const Timestamp time, wire::FromWire(watermark));
  watermark_ = std::max(watermark_, time);
  request_.clear_continuation_tokens();
  wire::v2::StreamContinuationToken& from = *request_.mutable_continuation_tokens()->add_tokens();
  *from.mutable_partition() = request_.partition();
  from.set_token(token);
  return absl::OkStatus();
}

}  // namespace widetable::remote
