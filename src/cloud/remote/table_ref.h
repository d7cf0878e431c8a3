#ifndef WIDETABLE_CLOUD_REMOTE_TABLE_REF_H_
#define WIDETABLE_CLOUD_REMOTE_TABLE_REF_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "cloud/remote/client.h"
#include "widetable/schema.h"
#include "widetable/table.h"

namespace widetable::remote {

// A snapshot or a transaction at a widetable server. It ends with its last user.
class Session {
 public:
  static absl::StatusOr<std::shared_ptr<Session>> Begin(std::shared_ptr<Client> client,
                                                        bool transaction);

  Session(std::shared_ptr<Client> client, std::string id)
      : client_(std::move(client)), id_(std::move(id)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { Abandon(); }

  Client& client() const { return *client_; }
  const std::string& id() const { return id_; }
  // FailedPrecondition once it has ended.
  absl::Status CheckOpen() const;

  // Changes whenever a transaction writes or undoes a write.
  std::uint64_t revision() const { return revision_; }
  std::uint64_t NextRevision() { return ++revision_; }

  // Whether a call has been Aborted, so that running the transaction again may help.
  bool aborted() const { return aborted_; }
  void Note(const absl::Status& result) {
    if (absl::IsAborted(result)) aborted_ = true;
  }

  absl::Status RollBackTo(std::uint64_t writes);
  // Aborted unless the server has just so many `writes`.
  absl::Status Commit(std::uint64_t writes, bool sync);
  // If the server does not hear of it, it ends the session by itself in time.
  void Abandon() noexcept;

 private:
  Rpc Method(std::string_view name) const {
    return {.service = Rpc::Service::kNative, .method = name, .session = id_};
  }

  const std::shared_ptr<Client> client_;
  const std::string id_;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> aborted_ = false;
  std::uint64_t revision_ = 0;
};

// A table at a Client.
struct TableRef {
  // A request of the data protocol, with the fields that all of them have.
  template <class Request>
  Request NewRequest() const {
    Request request;
    request.set_table_name(name);
    request.set_app_profile_id(client->address().app_profile);
    return request;
  }
  // The results last as long as this does.
  Rpc Data(std::string_view method) const {
    return {.service = Rpc::Service::kData,
            .method = method,
            .field = "table_name",
            .resource = name,
            .session = session != nullptr ? std::string_view(session->id()) : "",
            .sync = sync};
  }
  TableRef For(const WriteOptions& options) const {
    TableRef ref = *this;
    ref.sync = options.sync;
    return ref;
  }
  Rpc Native(std::string_view method) const {
    Rpc rpc = Data(method);
    rpc.service = Rpc::Service::kNative;
    return rpc;
  }
  absl::Status Noted(absl::Status result) const {
    if (session != nullptr) session->Note(result);
    return result;
  }
  absl::Status CheckOpen() const {
    return session != nullptr ? session->CheckOpen() : client->CheckOpen();
  }

  std::shared_ptr<Client> client;
  std::string name;  // "projects/P/instances/I/tables/T"
  // A write that is too fine for it is not sent, since it could fail a whole batch.
  Granularity granularity = Granularity::kMicroseconds;
  std::shared_ptr<Session> session = nullptr;
  bool sync = false;
};

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_TABLE_REF_H_
