#include "cloud/remote/remote_indexes.h"

#include <algorithm>

#include "cloud/remote/chunk_merger.h"
#include "cloud/remote/remote_table.h"
#include "cloud/remote/responses.h"
#include "cloud/remote/sessions.h"
#include "cloud/wire/data.h"
#include "cloud/wire/native.h"
#include "common/base/status.h"
#include "common/model/access.h"

namespace widetable::remote {
namespace {

template <class Response = native::Nothing>
absl::StatusOr<Response> AskAbout(Client& client, const IndexSchema& index, const Rpc& rpc,
                                  Effect effect) {
  native::Index request;
  wire::ToWire(index, request);
  return client.Ask<Response>(rpc, effect, request);
}

// The rows come in the order of their values, so a query that was cut off cannot resume.
class QueriedRows final : public internal::RowStream {
 public:
  QueriedRows(TableRef table, native::IndexQuery request, const IndexQueryOptions& options)
      : table_(std::move(table)),
        request_(std::move(request)),
        responses_(table_, table_.Native("QueryIndex").Until(options.stop)),
        merger_(/*reversed=*/false, options.piece_bytes) {}

  // The rows are those of the moment at which the first response is made.
  absl::Status Receive() {
    next_chunk_ = 0;
    WT_ASSIGN_OR_RETURN(
        const bool more,
        responses_.Next([this] { return begun_ ? nullptr : &request_; }, response_));
    begun_ = true;
    ended_ = !more;
    return ended_ ? merger_.CheckEnd() : absl::OkStatus();
  }

  bool Next(Row& row) override {
    status_.Update(table_.CheckOpen());
    while (status_.ok() && !merger_.has_row() && !ended_)
      status_ = next_chunk_ < response_.chunks_size() ? merger_.Add(response_.chunks(next_chunk_++))
                                                      : Receive();
    if (!status_.ok() || !merger_.has_row()) return false;
    merger_.TakeRow(row);
    merger_.ForgetPosition();
    stats_.cells_seen = stats_.cells_returned += row.cells().size();
    if (!row.continues()) stats_.rows_seen = ++stats_.rows_returned;
    return true;
  }
  absl::Status status() const override { return status_; }
  ReadStats stats() const override { return stats_; }

 private:
  const TableRef table_;
  const native::IndexQuery request_;
  Responses responses_;
  wire::v2::ReadRowsResponse response_;
  int next_chunk_ = 0;
  bool begun_ = false;
  bool ended_ = false;
  ChunkMerger merger_;
  ReadStats stats_;
  absl::Status status_;
};

}  // namespace

absl::Status RemoteIndexes::Create(const IndexSchema& index, const CatchUpOptions& options) {
  return AskAbout(
             *client_, index,
             Rpc::Native("CreateIndex").Until(options.stop, options.timeout.value_or(kForever)),
             Effect::kSingleWrite)
      .status();
}

absl::StatusOr<std::vector<IndexSchema>> RemoteIndexes::List(
    std::optional<std::string_view> table) {
  std::vector<IndexSchema> schemas;
  native::TableRequest request;
  if (table) {
    const absl::StatusOr<TableRef> ref = RefOf(client_, {*table});
    if (!ref.ok()) return schemas;
    request.set_table_name(ref->name);
  }
  WT_ASSIGN_OR_RETURN(
      const native::Indexes listed,
      client_->Ask<native::Indexes>(Rpc::Native("ListIndexes"), Effect::kRead, request));
  for (const native::Index& index : listed.indexes()) {
    WT_ASSIGN_OR_RETURN(schemas.emplace_back(), wire::FromWire(index));
  }
  return schemas;
}

absl::Status RemoteIndexes::Drop(const IndexSchema& index) {
  return AskAbout(*client_, index, Rpc::Native("DropIndex"), Effect::kSingleWrite).status();
}

absl::StatusOr<std::unique_ptr<internal::RowStream>> RemoteIndexes::Query(
    const IndexSchema& index, const ByteRange& values, const IndexQueryOptions& options,
    internal::TransactionBackend* transaction) {
  WT_RETURN_IF_ERROR(values.status());
  WT_RETURN_IF_ERROR(options.rows.status());
  WT_ASSIGN_OR_RETURN(TableRef table, RefOf(client_, {index.table}));
  if (transaction != nullptr) {
    if (options.snapshot)
      return internal::InvalidArgument("a query in a transaction cannot name a snapshot");
    WT_ASSIGN_OR_RETURN(table.session, SessionOf(*client_, *transaction));
  } else if (options.snapshot) {
    WT_ASSIGN_OR_RETURN(table.session,
                        SessionOf(*client_, internal::Access::BackendOf(*options.snapshot)));
  }
  native::IndexQuery request;
  wire::ToWire(index, *request.mutable_index());
  wire::ToWire(values, *request.mutable_values());
  wire::ToWire(options.rows, *request.mutable_rows());
  WT_RETURN_IF_ERROR(wire::ToWire(options.filter, *request.mutable_filter()));
  if (options.limit) request.set_limit(*options.limit);
  auto rows = std::make_unique<QueriedRows>(std::move(table), std::move(request), options);
  WT_RETURN_IF_ERROR(rows->Receive());
  return rows;
}

absl::StatusOr<IndexProgress> RemoteIndexes::GetProgress(const IndexSchema& index) {
  WT_ASSIGN_OR_RETURN(const native::IndexProgress progress,
                      AskAbout<native::IndexProgress>(
                          *client_, index, Rpc::Native("GetIndexProgress"), Effect::kRead));
  constexpr auto kLast = static_cast<std::uint32_t>(IndexProgress::State::kRebuilding);
  return IndexProgress{static_cast<IndexProgress::State>(std::min(progress.state(), kLast)),
                       std::chrono::microseconds(progress.lag_micros())};
}

absl::Status RemoteIndexes::CatchUp(const IndexSchema& index, const CatchUpOptions& options) {
  return AskAbout(
             *client_, index,
             Rpc::Native("CatchUpIndex").Until(options.stop, options.timeout.value_or(kForever)),
             Effect::kRead)
      .status();
}

absl::Status RemoteIndexes::Compact(const IndexSchema& index) {
  return AskAbout(*client_, index, Rpc::Native("CompactIndex").Until({}, kForever), Effect::kRead)
      .status();
}

}  // namespace widetable::remote
