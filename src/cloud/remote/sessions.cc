#include "cloud/remote/sessions.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "cloud/remote/attempts.h"
#include "cloud/remote/reads.h"
#include "cloud/remote/remote_table.h"
#include "cloud/remote/writes.h"
#include "common/base/hash.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/access.h"

namespace widetable::remote {
namespace {

class RemoteSnapshot final : public internal::SnapshotBackend {
 public:
  RemoteSnapshot(std::shared_ptr<Client> client, std::shared_ptr<Session> session)
      : client_(std::move(client)), session_(std::move(session)) {}

  const std::shared_ptr<Session>& session() const { return session_; }

  absl::StatusOr<Table> OpenTable(const internal::CatalogKey& key) override {
    WT_ASSIGN_OR_RETURN(TableRef table, RefOf(client_, key));
    table.session = session_;
    return OpenRemoteTable(std::move(table), key.name);
  }

 private:
  const std::shared_ptr<Client> client_;
  const std::shared_ptr<Session> session_;
};

// The server holds the transaction, and each call goes to it at once.
class RemoteTransaction final : public internal::TransactionBackend {
 public:
  explicit RemoteTransaction(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  const std::shared_ptr<Session>& session() const { return session_; }

  absl::Status Apply(const Table& table, std::string_view key, const Mutation& mutation) override {
    WT_ASSIGN_OR_RETURN(const TableRef ref, Inside(table));
    return NoteWrite(remote::Apply(ref, key, mutation));
  }

  absl::Status DropRows(const Table& table, const RowRange& range) override {
    WT_ASSIGN_OR_RETURN(const TableRef ref, Inside(table));
    return NoteWrite(NativeTable(ref, table.name()).DropRows(range, {}));
  }

  absl::StatusOr<bool> CheckAndMutate(const Table& table, std::string_view key,
                                      const Filter& predicate, const Branches& branches) override {
    WT_ASSIGN_OR_RETURN(const TableRef ref, Inside(table));
    absl::StatusOr<bool> matched = remote::CheckAndMutate(ref, key, predicate, branches);
    WT_RETURN_IF_ERROR(NoteWrite(matched.status()));
    return matched;
  }

  absl::StatusOr<Row> ReadModifyWrite(const Table& table, std::string_view key,
                                      const RowUpdate& update) override {
    WT_ASSIGN_OR_RETURN(const TableRef ref, Inside(table));
    absl::StatusOr<Row> row = remote::ReadModifyWrite(ref, key, update);
    WT_RETURN_IF_ERROR(NoteWrite(row.status()));
    return row;
  }

  absl::StatusOr<Row> ReadRow(const Table& table, std::string_view key,
                              const ReadOptions& options) override {
    WT_ASSIGN_OR_RETURN(const TableRef ref, Inside(table));
    return remote::ReadRow(ref, key, options.filter);
  }

  absl::StatusOr<std::vector<Row>> ReadMany(const Table& table,
                                            std::span<const std::string_view> keys,
                                            const ReadOptions& options) override {
    WT_ASSIGN_OR_RETURN(const TableRef ref, Inside(table));
    return remote::ReadMany(ref, keys, options.filter);
  }

  absl::StatusOr<std::unique_ptr<internal::RowStream>> ReadRows(
      const Table& table, const RowSet& rows, const ScanOptions& options) override {
    WT_ASSIGN_OR_RETURN(const TableRef ref, Inside(table));
    return remote::ReadRows(ref, rows, options);
  }

  // The indexes of the transaction's own database are queried through its IndexService.
  absl::StatusOr<internal::IndexSource> ReadIndex(const Table& /*store*/) override {
    return internal::InvalidArgument("the index is of another database than the transaction");
  }

  Savepoint SetSavepoint() const override {
    return internal::Access::MakeSavepoint(internal::Hash(session_->id()), writes_.size(),
                                           writes_.empty() ? 0 : writes_.back());
  }

  absl::Status RollbackTo(const Savepoint& savepoint) override {
    WT_RETURN_IF_ERROR(CheckUsable());
    const auto [transaction, writes, last_write] = internal::Access::PlaceOf(savepoint);
    if (transaction != internal::Hash(session_->id()) || writes > writes_.size() ||
        (writes > 0 && writes_[writes - 1] != last_write))
      return internal::InvalidArgument(
          "the savepoint is of another transaction, or has been rolled back");
    if (writes == writes_.size()) return absl::OkStatus();
    session_->NextRevision();
    writes_.resize(writes);
    unsure_ = true;
    WT_RETURN_IF_ERROR(session_->RollBackTo(writes));
    unsure_ = false;
    return absl::OkStatus();
  }

  void ReserveCommit() { commit_reserved_ = true; }
  absl::Status Commit(const WriteOptions& options) override {
    if (!commit_reserved_) return CommitAttempt(options);
    return internal::FailedPrecondition(
        "RunTransaction commits its transaction itself, when the function returns");
  }

  absl::Status CommitAttempt(const WriteOptions& options) {
    absl::Status status = CheckUsable();
    if (status.ok()) return session_->Commit(writes_.size(), options.sync);
    Rollback();
    return status;
  }

  void Rollback() noexcept override { session_->Abandon(); }

 private:
  absl::Status CheckUsable() const {
    WT_RETURN_IF_ERROR(session_->CheckOpen());
    WT_RETURN_IF_ERROR(failure_);
    if (!unsure_) return absl::OkStatus();
    absl::Status lost = absl::AbortedError("the transaction has lost touch with the server");
    session_->Note(lost);
    return lost;
  }

  absl::StatusOr<TableRef> Inside(const Table& table) {
    WT_RETURN_IF_ERROR(CheckUsable());
    const auto* backend = dynamic_cast<const RemoteTable*>(&internal::Access::BackendOf(table));
    if (backend == nullptr || backend->ref().client.get() != &session_->client() ||
        backend->ref().session != nullptr)
      return internal::InvalidArgument("table %s is of another database or of a snapshot",
                                       internal::Quote(table.name()));
    TableRef ref = backend->ref();
    ref.session = session_;
    writes_.reserve(std::bit_ceil(writes_.size() + 1));  // So that NoteWrite cannot fail.
    return ref;
  }

  // If it is not known whether the server has a write, the transaction can only start again.
  absl::Status NoteWrite(const absl::Status& status) {
    if (status.ok()) writes_.push_back(session_->NextRevision());
    session_->Note(status);
    unsure_ = IsOutcomeUnknown(status);
    // Nothing was committed, and a second attempt would only meet the same error.
    if (unsure_ && !IsTransient(status)) failure_ = internal::WithoutOutcomeUnknown(status);
    return unsure_ ? CheckUsable() : status;
  }

  const std::shared_ptr<Session> session_;
  std::vector<std::uint64_t> writes_;  // For each, the session's revision.
  bool unsure_ = false;
  absl::Status failure_;
  bool commit_reserved_ = false;
};

template <class Own, class Backend>
absl::StatusOr<std::shared_ptr<Session>> OwnSessionOf(const Client& client, Backend& backend) {
  const auto* own = dynamic_cast<const Own*>(&backend);
  if (own != nullptr && &own->session()->client() == &client) return own->session();
  return internal::InvalidArgument("the snapshot or transaction is of another database");
}

}  // namespace

absl::StatusOr<Snapshot> TakeSnapshot(const std::shared_ptr<Client>& client) {
  WT_ASSIGN_OR_RETURN(std::shared_ptr<Session> session,
                      Session::Begin(client, /*transaction=*/false));
  return internal::Access::MakeHandle<Snapshot>(
      std::make_shared<RemoteSnapshot>(client, std::move(session)));
}

absl::StatusOr<Transaction> BeginTransaction(const std::shared_ptr<Client>& client) {
  WT_ASSIGN_OR_RETURN(std::shared_ptr<Session> session,
                      Session::Begin(client, /*transaction=*/true));
  return internal::Access::MakeHandle<Transaction>(
      std::make_shared<RemoteTransaction>(std::move(session)));
}

absl::Status RunTransaction(const std::shared_ptr<Client>& client,
                            const std::function<absl::Status(Transaction&)>& function,
                            const TransactionOptions& options) {
  Attempts attempts(std::min(options.timeout.value_or(kForever), kForever));
  while (!options.stop.stop_requested()) {
    WT_ASSIGN_OR_RETURN(const std::shared_ptr<Session> session,
                        Session::Begin(client, /*transaction=*/true));
    const auto backend = std::make_shared<RemoteTransaction>(session);
    backend->ReserveCommit();
    auto transaction = internal::Access::MakeHandle<Transaction>(backend);
    absl::Status status = function(transaction);
    // A function that ignored an Aborted may lack a write, so it must not commit.
    if (status.ok() && !session->aborted()) {
      status = backend->CommitAttempt({.sync = options.sync});
      session->Note(status);
    }
    transaction.Rollback();
    if (!session->aborted()) return status;
    if (!attempts.AwaitNext(status, options.stop))
      return absl::DeadlineExceededError(
          internal::Sprintf("the transaction did not commit in time: %s", status.message()));
  }
  return absl::CancelledError("the transaction was stopped");
}

absl::StatusOr<std::shared_ptr<Session>> SessionOf(const Client& client,
                                                   internal::SnapshotBackend& snapshot) {
  return OwnSessionOf<RemoteSnapshot>(client, snapshot);
}

absl::StatusOr<std::shared_ptr<Session>> SessionOf(const Client& client,
                                                   internal::TransactionBackend& transaction) {
  return OwnSessionOf<RemoteTransaction>(client, transaction);
}

}  // namespace widetable::remote
