// What each method does to a database. Nothing here knows of gRPC.
#ifndef WIDETABLE_CLOUD_SERVER_CALLS_H_
#define WIDETABLE_CLOUD_SERVER_CALLS_H_

#include <string_view>

#include "absl/status/status.h"
#include "cloud/server/served.h"
#include "cloud/wire/messages.h"

namespace widetable::server {

namespace admin = wire::admin;
namespace v2 = wire::v2;

// In data_calls.cc.
absl::Status ReadRows(const Served& served, const v2::ReadRowsRequest& request,
                      Stream<v2::ReadRowsResponse>& stream);
absl::Status QueryIndex(const Served& served, const native::IndexQuery& request,
                        Stream<v2::ReadRowsResponse>& stream);
absl::Status SampleRowKeys(const Served& served, const v2::SampleRowKeysRequest& request,
                           Stream<v2::SampleRowKeysResponse>& stream);
absl::Status MutateRow(const Served& served, const v2::MutateRowRequest& request,
                       v2::MutateRowResponse& response);
absl::Status MutateRows(const Served& served, const v2::UnparsedMutateRowsRequest& request,
                        Stream<v2::MutateRowsResponse>& stream);
absl::Status CheckAndMutateRow(const Served& served, const v2::CheckAndMutateRowRequest& request,
                               v2::CheckAndMutateRowResponse& response);
absl::Status ReadModifyWriteRow(const Served& served, const v2::ReadModifyWriteRowRequest& request,
                                v2::ReadModifyWriteRowResponse& response);
absl::Status PingAndWarm(const Served& served, const v2::PingAndWarmRequest& request,
                         v2::PingAndWarmResponse& response);

// In change_calls.cc.
absl::Status GenerateInitialChangeStreamPartitions(
    const Served& served, const v2::GenerateInitialChangeStreamPartitionsRequest& request,
    Stream<v2::GenerateInitialChangeStreamPartitionsResponse>& stream);
absl::Status ReadChangeStream(const Served& served, const v2::ReadChangeStreamRequest& request,
                              Stream<v2::ReadChangeStreamResponse>& stream);
absl::Status ReadChanges(const Served& served, const native::ChangesRequest& request,
                         Stream<native::Changes>& stream);
absl::Status GetChangeToken(const Served& served, const native::TableRequest& request,
                            native::Change& response);

// In admin_calls.cc.
absl::Status CreateTable(const Served& served, const admin::CreateTableRequest& request,
                         admin::Table& response);
absl::Status GetTable(const Served& served, const admin::GetTableRequest& request,
                      admin::Table& response);
absl::Status ListTables(const Served& served, const admin::ListTablesRequest& request,
                        admin::ListTablesResponse& response);
absl::Status UpdateTable(const Served& served, const admin::UpdateTableRequest& request,
                         admin::Operation& response);
absl::Status DeleteTable(const Served& served, const admin::DeleteTableRequest& request,
                         admin::Empty& response);
absl::Status ModifyColumnFamilies(const Served& served,
                                  const admin::ModifyColumnFamiliesRequest& request,
                                  admin::Table& response);
absl::Status DropRowRange(const Served& served, const admin::DropRowRangeRequest& request,
                          admin::Empty& response);
absl::Status GenerateConsistencyToken(const Served& served,
                                      const admin::GenerateConsistencyTokenRequest& request,
                                      admin::GenerateConsistencyTokenResponse& response);
absl::Status CheckConsistency(const Served& served, const admin::CheckConsistencyRequest& request,
                              admin::CheckConsistencyResponse& response);
absl::Status GetOperation(const Served& served, const admin::NamedRequest& request,
                          admin::Operation& response);

// In backup_calls.cc.
absl::Status CreateBackup(const Served& served, const admin::CreateBackupRequest& request,
                          admin::Operation& response);
absl::Status CopyBackup(const Served& served, const admin::CopyBackupRequest& request,
                        admin::Operation& response);
absl::Status GetBackup(const Served& served, const admin::NamedRequest& request,
                       admin::Backup& response);
absl::Status ListBackups(const Served& served, const admin::ListBackupsRequest& request,
                         admin::ListBackupsResponse& response);
absl::Status UpdateBackup(const Served& served, const admin::UpdateBackupRequest& request,
                          admin::Backup& response);
absl::Status DeleteBackup(const Served& served, const admin::NamedRequest& request,
                          admin::Empty& response);
absl::Status RestoreTable(const Served& served, const admin::RestoreTableRequest& request,
                          admin::Operation& response);

// In instance_calls.cc.
absl::Status GetInstance(const Served& served, const admin::NamedRequest& request,
                         admin::Instance& response);
absl::Status ListInstances(const Served& served, const admin::NamedRequest& request,
                           admin::ListInstancesResponse& response);
absl::Status GetCluster(const Served& served, const admin::NamedRequest& request,
                        admin::Cluster& response);
absl::Status ListClusters(const Served& served, const admin::NamedRequest& request,
                          admin::ListClustersResponse& response);
absl::Status GetAppProfile(const Served& served, const admin::NamedRequest& request,
                           admin::AppProfile& response);
absl::Status ListAppProfiles(const Served& served, const admin::NamedRequest& request,
                             admin::ListAppProfilesResponse& response);

// In native_calls.cc.
absl::Status GetSchema(const Served& served, const native::TableRequest& request,
                       native::Schema& response);
absl::Status DefineTable(const Served& served, const native::TableRequest& request,
                         native::Nothing& response);
absl::Status AlterTable(const Served& served, const native::TableRequest& request,
                        native::Nothing& response);
absl::Status DropRows(const Served& served, const native::TableRequest& request,
                      native::Nothing& response);
absl::Status CompactTable(const Served& served, const native::TableRequest& request,
                          native::Nothing& response);
absl::Status ListTablets(const Served& served, const native::TableRequest& request,
                         native::Load& response);
absl::Status ListHotRows(const Served& served, const native::TableRequest& request,
                         native::Load& response);
absl::Status GetStatistics(const Served& served, const native::Nothing& request,
                           native::Statistics& response);
absl::Status Flush(const Served& served, const native::Nothing& request, native::Nothing& response);
absl::Status WaitForCompaction(const Served& served, const native::Nothing& request,
                               native::Nothing& response);
absl::Status BeginSession(const Served& served, const native::SessionRequest& request,
                          native::Session& response);
absl::Status RollBack(const Served& served, const native::SessionRequest& request,
                      native::Nothing& response);
absl::Status EndSession(const Served& served, const native::SessionRequest& request,
                        native::Nothing& response);

// In cluster_calls.cc.
absl::Status Replicate(const Served& served, const native::PeerMessage& request,
                       native::PeerMessage& response);
absl::Status GetReplicationStatus(const Served& served, const native::Nothing& request,
                                  native::ReplicationStatus& response);
absl::Status Promote(const Served& served, const native::Nothing& request,
                     native::Nothing& response);
absl::Status RemoveCluster(const Served& served, const native::Cluster& request,
                           native::Nothing& response);
absl::Status LeaveReplication(const Served& served, const native::Nothing& request,
                              native::Nothing& response);

// In index_calls.cc.
absl::Status CreateIndex(const Served& served, const native::Index& request,
                         native::Nothing& response);
absl::Status ListIndexes(const Served& served, const native::TableRequest& request,
                         native::Indexes& response);
absl::Status DropIndex(const Served& served, const native::Index& request,
                       native::Nothing& response);
absl::Status GetIndexProgress(const Served& served, const native::Index& request,
                              native::IndexProgress& response);
absl::Status CatchUpIndex(const Served& served, const native::Index& request,
                          native::Nothing& response);
absl::Status CompactIndex(const Served& served, const native::Index& request,
                          native::Nothing& response);

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_CALLS_H_
