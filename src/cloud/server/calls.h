// What each call of the protocol does to a database. Nothing here knows of gRPC.
#ifndef WIDETABLE_CLOUD_SERVER_CALLS_H_
#define WIDETABLE_CLOUD_SERVER_CALLS_H_

#include <stop_token>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/server/instances.h"
#include "cloud/wire/messages.h"
#include "common/model/value_memory.h"
#include "widetable/table.h"

namespace widetable::server {

namespace admin = wire::admin;
namespace v2 = wire::v2;

// Where a call sends a stream of responses.
template <class Response>
class Stream {
 public:
  // Waits until the client has room for it. Returns false if the call was stopped.
  virtual bool Send(const Response& response) = 0;
  // Sends the last response in one packet with the call's status.
  virtual void SendLast(const Response& response) = 0;

 protected:
  ~Stream() = default;
};

// What a call works on.
struct Served {
  // The table that a request names in full.
  absl::StatusOr<Table> OpenTable(std::string_view name) const;

  Instances& instances;
  WriteOptions write;
  // Stopped when the client leaves, the deadline passes or the server ends the call. The call then
  // returns Cancelled.
  std::stop_token stop;
  internal::ValueMemory& value_memory;
};

// In data_calls.cc.
absl::Status Answer(const Served& served, const v2::ReadRowsRequest& request,
                    Stream<v2::ReadRowsResponse>& stream);
absl::Status Answer(const Served& served, const v2::SampleRowKeysRequest& request,
                    Stream<v2::SampleRowKeysResponse>& stream);
absl::Status Answer(const Served& served, const v2::MutateRowRequest& request,
                    v2::MutateRowResponse& response);
absl::Status Answer(const Served& served, const v2::UnparsedMutateRowsRequest& request,
                    Stream<v2::MutateRowsResponse>& stream);
absl::Status Answer(const Served& served, const v2::CheckAndMutateRowRequest& request,
                    v2::CheckAndMutateRowResponse& response);
absl::Status Answer(const Served& served, const v2::ReadModifyWriteRowRequest& request,
                    v2::ReadModifyWriteRowResponse& response);
absl::Status Answer(const Served& served, const v2::PingAndWarmRequest& request,
                    v2::PingAndWarmResponse& response);

// In admin_calls.cc.
absl::Status Answer(const Served& served, const admin::CreateTableRequest& request,
                    admin::Table& response);
absl::Status Answer(const Served& served, const admin::GetTableRequest& request,
                    admin::Table& response);
absl::Status Answer(const Served& served, const admin::ListTablesRequest& request,
                    admin::ListTablesResponse& response);
absl::Status Answer(const Served& served, const admin::DeleteTableRequest& request,
                    admin::Empty& response);
absl::Status Answer(const Served& served, const admin::ModifyColumnFamiliesRequest& request,
                    admin::Table& response);
absl::Status Answer(const Served& served, const admin::DropRowRangeRequest& request,
                    admin::Empty& response);
absl::Status Answer(const Served& served, const admin::GenerateConsistencyTokenRequest& request,
                    admin::GenerateConsistencyTokenResponse& response);
absl::Status Answer(const Served& served, const admin::CheckConsistencyRequest& request,
                    admin::CheckConsistencyResponse& response);

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_CALLS_H_
