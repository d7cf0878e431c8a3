#include "cloud/server/methods.h"

#include <grpcpp/impl/codegen/proto_utils.h>

#include <cstddef>

#include "cloud/server/call.h"
#include "cloud/server/calls.h"
#include "common/base/status.h"

namespace widetable::server {
namespace {

using Message = ::google::protobuf::MessageLite;
using Codec = grpc::SerializationTraits<Message>;

// It empties the call's buffer.
absl::Status ParseRequest(Call& call, Message& request) {
  if (Codec::Deserialize(&call.request(), &request).ok()) return absl::OkStatus();
  return absl::InternalError("the request cannot be parsed");
}

// Only a message of 2 GiB could fail, and the limits on rows keep responses far below that.
grpc::ByteBuffer Serialized(const Message& response) {
  grpc::ByteBuffer bytes;
  bool owned = false;
  Codec::Serialize(response, &bytes, &owned);
  return bytes;
}

template <class Response>
class CallStream final : public Stream<Response> {
 public:
  CallStream(Call& call, grpc::ByteBuffer& last) : call_(call), last_(last) {}

  // The next response is made while a small one is on its way. Not so after a large one, or a
  // stalled scan would hold two.
  bool Send(const Response& response) override {
    constexpr size_t kLargeResponseBytes = size_t{128} << 10;
    if (!call_.Flush()) return false;
    const grpc::ByteBuffer bytes = Serialized(response);
    return call_.Send(bytes) && (bytes.Length() < kLargeResponseBytes || call_.Flush());
  }
  void SendLast(const Response& response) override { last_ = Serialized(response); }

 private:
  Call& call_;
  grpc::ByteBuffer& last_;
};

template <class Request, class Response>
absl::Status Unary(const Served& served, Call& call, grpc::ByteBuffer& last) {
  Request request;
  WT_RETURN_IF_ERROR(ParseRequest(call, request));
  Response response;
  WT_RETURN_IF_ERROR(Answer(served, request, response));
  last = Serialized(response);
  return absl::OkStatus();
}

template <class Request, class Response>
absl::Status Streaming(const Served& served, Call& call, grpc::ByteBuffer& last) {
  Request request;
  WT_RETURN_IF_ERROR(ParseRequest(call, request));
  CallStream<Response> stream(call, last);
  return Answer(served, request, stream);
}

constexpr bool kUploads = true;

constexpr Method kMethods[] = {
    {kDataService, "ReadRows", Streaming<v2::ReadRowsRequest, v2::ReadRowsResponse>},
    {kDataService, "MutateRow", Unary<v2::MutateRowRequest, v2::MutateRowResponse>, kUploads},
    {kDataService, "MutateRows", Streaming<v2::UnparsedMutateRowsRequest, v2::MutateRowsResponse>,
     kUploads},
    {kDataService, "CheckAndMutateRow",
     Unary<v2::CheckAndMutateRowRequest, v2::CheckAndMutateRowResponse>, kUploads},
    {kDataService, "ReadModifyWriteRow",
     Unary<v2::ReadModifyWriteRowRequest, v2::ReadModifyWriteRowResponse>, kUploads},
    {kDataService, "SampleRowKeys", Streaming<v2::SampleRowKeysRequest, v2::SampleRowKeysResponse>},
    {kDataService, "PingAndWarm", Unary<v2::PingAndWarmRequest, v2::PingAndWarmResponse>},
    {kAdminService, "CreateTable", Unary<admin::CreateTableRequest, admin::Table>},
    {kAdminService, "GetTable", Unary<admin::GetTableRequest, admin::Table>},
    {kAdminService, "ListTables", Unary<admin::ListTablesRequest, admin::ListTablesResponse>},
    {kAdminService, "DeleteTable", Unary<admin::DeleteTableRequest, admin::Empty>},
    {kAdminService, "ModifyColumnFamilies",
     Unary<admin::ModifyColumnFamiliesRequest, admin::Table>},
    {kAdminService, "DropRowRange", Unary<admin::DropRowRangeRequest, admin::Empty>},
    {kAdminService, "GenerateConsistencyToken",
     Unary<admin::GenerateConsistencyTokenRequest, admin::GenerateConsistencyTokenResponse>},
    {kAdminService, "CheckConsistency",
     Unary<admin::CheckConsistencyRequest, admin::CheckConsistencyResponse>},
};

}  // namespace

const Method* FindMethod(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (!path.starts_with('/') || slash == 0) return nullptr;
  for (const Method& method : kMethods) {
    if (method.name == path.substr(slash + 1) && method.service == path.substr(1, slash - 1)) {
      return &method;
    }
  }
  return nullptr;
}

}  // namespace widetable::server
