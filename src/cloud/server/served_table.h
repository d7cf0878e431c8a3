#ifndef WIDETABLE_CLOUD_SERVER_SERVED_TABLE_H_
#define WIDETABLE_CLOUD_SERVER_SERVED_TABLE_H_

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/server/served.h"
#include "cloud/wire/messages.h"
#include "common/api/backend.h"
#include "widetable/index.h"
#include "widetable/table.h"

namespace widetable::server {

// A table as one call may use it: within the caller's grants, and in its session if it has one.
// Every call that is not an administrator's reaches rows only through this.
//
// Rows and families that the caller may not read seem not to exist. A request that names such a
// family, or writes what it may not, is PermissionDenied before the table is looked at.
class ServedTable {
 public:
  // An entry of BulkApply. Its token is empty if it has none.
  struct Write {
    RowMutation row;
    wire::v2::Idempotency idempotency;
  };

  // `name` is as a request has it. `served` must outlast the result.
  static absl::StatusOr<ServedTable> Open(const Served& served, std::string_view name);

  // Whether nothing of the table is hidden from the caller, or else no family.
  bool reads_all() const { return read_ != nullptr && !IsNarrow(*read_); }
  bool reads_all_families() const { return read_ != nullptr && !read_->families; }
  // `status` without its message, if that could name what the caller may not read.
  absl::Status Redacted(absl::Status status) const;

  absl::StatusOr<TableSchema> GetSchema() const;
  // Pass the status of a stream through Redacted.
  absl::StatusOr<std::unique_ptr<internal::RowStream>> ReadRows(const RowSet& rows,
                                                                ScanOptions options) const;
  absl::StatusOr<std::unique_ptr<internal::RowStream>> Query(std::string_view index,
                                                             const ByteRange& values,
                                                             IndexQueryOptions options) const;
  // With the table's split keys among them.
  absl::StatusOr<std::vector<KeySample>> SampleRowKeys() const;
  absl::StatusOr<std::unique_ptr<internal::RecordStream>> ReadChanges(
      const ChangeOptions& options) const;
  absl::StatusOr<ChangeToken> CurrentChangeToken() const;

  absl::Status Apply(std::string_view key, const Mutation& mutation,
                     const wire::v2::Idempotency& idempotency) const;
  absl::StatusOr<std::vector<absl::Status>> BulkApply(std::vector<Write> writes) const;
  absl::StatusOr<bool> CheckAndMutate(std::string_view key, const Filter& predicate,
                                      const Branches& branches) const;
  absl::StatusOr<Row> ReadModifyWrite(std::string_view key, const RowUpdate& update) const;
  absl::Status DropRows(const RowRange& range) const;

 private:
  ServedTable(const Served& served, Table table, std::shared_ptr<Session> session);

  bool in_transaction() const { return session_ != nullptr && session_->transaction; }
  absl::Status Require(Grant::Right right) const {
    return served_.principal.Check(right, table_.name());
  }
  // The filter, behind one that leaves only the families that the caller may read.
  absl::StatusOr<Filter> Confined(const Filter& filter) const;
  template <class Operations>
  absl::Status CheckWrite(std::string_view key, const Operations& operations) const;
  // Calls `write` with the session's transaction, or else with null.
  template <class Work>
  auto Writing(Work write) const -> decltype(write(nullptr));

  const Served& served_;
  Table table_;
  std::shared_ptr<Session> session_;
  // Null if the caller lacks the right.
  const Grant* read_;
  const Grant* write_;
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_SERVED_TABLE_H_
