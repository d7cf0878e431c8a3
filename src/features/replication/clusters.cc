#include <vector>

#include "common/api/backend.h"
#include "common/api/replica.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "widetable/index.h"
#include "widetable/replication.h"

namespace widetable {
namespace {

template <class Work>
auto WithControl(const Database& database, Work work) {
  internal::ClusterControl* control = internal::Access::BackendOf(database).cluster_control();
  using Result = decltype(work(*control));
  if (control == nullptr)
    return Result(absl::UnimplementedError(
        "Cloud Bigtable looks after its own clusters; use its console or gcloud"));
  return internal::CatchOutOfMemory([&] { return work(*control); });
}

// Until a unique index is filled, it would let in a second holder of an older row's value.
absl::Status FillUniqueIndexes(const Database& database) {
  WT_ASSIGN_OR_RETURN(const std::vector<Index> indexes, Index::List(database));
  for (const Index& index : indexes) {
    const absl::Status status = index.schema().unique ? index.CatchUp() : absl::OkStatus();
    // With duplicates it was not complete at the old leader either, and only a leader may drop it.
    if (!absl::IsAlreadyExists(status) && !absl::IsFailedPrecondition(status))
      WT_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

// `take_over` makes this cluster the one that decides which writes are allowed. A server does the
// rest for a remote database.
absl::Status TakeOver(const Database& database,
                      absl::Status (internal::ClusterControl::*take_over)()) {
  return WithControl(database, [&](internal::ClusterControl& control) -> absl::Status {
    // A cluster that is being seeded lists no indexes, and is refused below.
    const bool has_indexes = internal::Access::BackendOf(database).replica() != nullptr &&
                             !absl::IsUnavailable(database.ListTables().status());
    if (has_indexes) WT_RETURN_IF_ERROR(FillUniqueIndexes(database));
    WT_RETURN_IF_ERROR((control.*take_over)());
    // Only now can it tell whether the old leader let duplicates in.
    return has_indexes ? FillUniqueIndexes(database) : absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<ReplicationStatus> GetReplicationStatus(const Database& database) {
  return WithControl(database,
                     [](internal::ClusterControl& control) { return control.GetStatus(); });
}

absl::Status PromoteCluster(const Database& database) {
  return TakeOver(database, &internal::ClusterControl::Promote);
}

absl::Status RemoveCluster(const Database& database, std::string_view name) {
  return WithControl(database,
                     [name](internal::ClusterControl& control) { return control.Remove(name); });
}

absl::Status LeaveReplication(const Database& database) {
  return TakeOver(database, &internal::ClusterControl::Leave);
}

}  // namespace widetable
