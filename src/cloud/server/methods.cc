#include "cloud/server/methods.h"

#include <grpcpp/impl/codegen/proto_utils.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include "cloud/server/call.h"
#include "cloud/server/calls.h"
#include "cloud/wire/names.h"
#include "common/base/sprintf.h"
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
absl::Status Invoke(absl::Status (*answer)(const Served&, const Request&, Response&),
                    const Served& served, Call& call, grpc::ByteBuffer& last) {
  Request request;
  WT_RETURN_IF_ERROR(ParseRequest(call, request));
  Response response;
  WT_RETURN_IF_ERROR(answer(served, request, response));
  last = Serialized(response);
  return absl::OkStatus();
}

template <class Request, class Response>
absl::Status Invoke(absl::Status (*answer)(const Served&, const Request&, Stream<Response>&),
                    const Served& served, Call& call, grpc::ByteBuffer& last) {
  Request request;
  WT_RETURN_IF_ERROR(ParseRequest(call, request));
  CallStream<Response> stream(call, last);
  return answer(served, request, stream);
}

template <auto kAnswer>
absl::Status Run(const Served& served, Call& call, grpc::ByteBuffer& last) {
  return Invoke(kAnswer, served, call, last);
}

using wire::kAdminService;
using wire::kDataService;
using wire::kNativeService;
using wire::kOperationsService;
using enum Method::Kind;
constexpr std::string_view kInstanceService = "google.bigtable.admin.v2.BigtableInstanceAdmin";

constexpr Method kMethods[] = {
    {kDataService, "ReadRows", Run<ReadRows>},
    {kDataService, "SampleRowKeys", Run<SampleRowKeys>},
    {kDataService, "MutateRow", Run<MutateRow>, kUpload},
    {kDataService, "MutateRows", Run<MutateRows>, kUpload},
    {kDataService, "CheckAndMutateRow", Run<CheckAndMutateRow>, kUpload},
    {kDataService, "ReadModifyWriteRow", Run<ReadModifyWriteRow>, kUpload},
    {kDataService, "PingAndWarm", Run<PingAndWarm>},
    {kDataService, "GenerateInitialChangeStreamPartitions",
     Run<GenerateInitialChangeStreamPartitions>},
    {kDataService, "ReadChangeStream", Run<ReadChangeStream>, kEndless},
    {kAdminService, "CreateTable", Run<CreateTable>},
    {kAdminService, "GetTable", Run<GetTable>},
    {kAdminService, "ListTables", Run<ListTables>},
    {kAdminService, "UpdateTable", Run<UpdateTable>},
    {kAdminService, "DeleteTable", Run<DeleteTable>},
    {kAdminService, "ModifyColumnFamilies", Run<ModifyColumnFamilies>},
    {kAdminService, "DropRowRange", Run<DropRowRange>},
    {kAdminService, "GenerateConsistencyToken", Run<GenerateConsistencyToken>},
    {kAdminService, "CheckConsistency", Run<CheckConsistency>},
    {kAdminService, "CreateBackup", Run<CreateBackup>},
    {kAdminService, "CopyBackup", Run<CopyBackup>},
    {kAdminService, "GetBackup", Run<GetBackup>},
    {kAdminService, "ListBackups", Run<ListBackups>},
    {kAdminService, "UpdateBackup", Run<UpdateBackup>},
    {kAdminService, "DeleteBackup", Run<DeleteBackup>},
    {kAdminService, "RestoreTable", Run<RestoreTable>},
    {kOperationsService, "GetOperation", Run<GetOperation>},
    {kInstanceService, "GetInstance", Run<GetInstance>},
    {kInstanceService, "ListInstances", Run<ListInstances>},
    {kInstanceService, "GetCluster", Run<GetCluster>},
    {kInstanceService, "ListClusters", Run<ListClusters>},
    {kInstanceService, "GetAppProfile", Run<GetAppProfile>},
    {kInstanceService, "ListAppProfiles", Run<ListAppProfiles>},
    {kNativeService, "QueryIndex", Run<QueryIndex>},
    {kNativeService, "ReadChanges", Run<ReadChanges>, kEndless},
    {kNativeService, "GetChangeToken", Run<GetChangeToken>},
    {kNativeService, "GetSchema", Run<GetSchema>},
    {kNativeService, "DefineTable", Run<DefineTable>},
    {kNativeService, "AlterTable", Run<AlterTable>},
    {kNativeService, "DropRows", Run<DropRows>},
    {kNativeService, "CompactTable", Run<CompactTable>},
    {kNativeService, "ListTablets", Run<ListTablets>},
    {kNativeService, "ListHotRows", Run<ListHotRows>},
    {kNativeService, "GetStatistics", Run<GetStatistics>},
    {kNativeService, "Flush", Run<Flush>},
    {kNativeService, "WaitForCompaction", Run<WaitForCompaction>},
    {kNativeService, "BeginSession", Run<BeginSession>},
    {kNativeService, "RollBack", Run<RollBack>},
    {kNativeService, "EndSession", Run<EndSession>},
    {kNativeService, "CreateIndex", Run<CreateIndex>},
    {kNativeService, "ListIndexes", Run<ListIndexes>},
    {kNativeService, "DropIndex", Run<DropIndex>},
    {kNativeService, "GetIndexProgress", Run<GetIndexProgress>},
    {kNativeService, "CatchUpIndex", Run<CatchUpIndex>},
    {kNativeService, "CompactIndex", Run<CompactIndex>},
    {kNativeService, "Replicate", Run<Replicate>, kEndless},
    {kNativeService, "GetReplicationStatus", Run<GetReplicationStatus>},
    {kNativeService, "Promote", Run<Promote>},
    {kNativeService, "RemoveCluster", Run<RemoveCluster>},
    {kNativeService, "LeaveReplication", Run<LeaveReplication>},
};

// By a part of the name of a method that is not served, why it is not.
constexpr std::pair<std::string_view, std::string_view> kReasons[] = {
    {"Query", "its SQL is SQLite's and not GoogleSQL; use \"widetable sql\" or widetable::sql"},
    {"View", "it has no views; a token can be limited to key prefixes and families"},
    {"Iam", "it has no IAM; a token can be limited to tables, key prefixes and families"},
    {"Snapshot", "use CreateBackup and RestoreTable"},
    {"Undelete", "a table that was dropped is gone; use deletion protection or a backup"},
    {"SchemaBundle", "it does not decode protocol buffers"},
    {"InstanceAdmin/",
     "each instance, cluster and app profile that a client names exists already, and has no "
     "settings"},
};

}  // namespace

std::span<const Method> AllMethods() { return kMethods; }

absl::Status NoSuchMethod(std::string_view path) {
  const auto* reason = std::ranges::find_if(
      kReasons, [path](const auto& one) { return path.find(one.first) != std::string_view::npos; });
  const bool known = reason != std::end(kReasons);
  return absl::UnimplementedError(internal::Sprintf("widetable does not serve %s%s%s",
                                                    internal::QuotePath(path), known ? ": " : "",
                                                    known ? reason->second : ""));
}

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
