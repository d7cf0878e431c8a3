#ifndef WIDETABLE_CLOUD_REMOTE_CLIENT_H_
#define WIDETABLE_CLOUD_REMOTE_CLIENT_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/remote/channel.h"
#include "widetable/remote.h"

namespace widetable::remote {

// A method of the service, and what it is called on.
struct Rpc {
  enum class Service : uint8_t { kData, kAdmin };

  static Rpc Data(std::string_view method, std::string_view table_name) {
    return {Service::kData, method, "table_name", table_name};
  }
  static Rpc Admin(std::string_view method, std::string_view field, std::string_view name) {
    return {Service::kAdmin, method, field, name};
  }

  Service service;
  std::string_view method;
  // The request's field by which the service routes it, and its value.
  std::string_view field;
  std::string_view resource;
};

// What a call does, and so whether it may be sent again.
enum class Effect : uint8_t { kRead, kRepeatableWrite, kSingleWrite };

// The way to one instance: its connections, headers, deadlines and retries. Thread-safe.
class Client {
 public:
  // As remote::Connect.
  static absl::StatusOr<std::shared_ptr<Client>> Connect(std::string_view url,
                                                         const ConnectOptions& options);

  // "projects/P/instances/I"
  const std::string& instance() const { return instance_; }
  // Empty for the default.
  const std::string& app_profile() const { return app_profile_; }
  const ConnectOptions& options() const { return options_; }

  // Waits for a connection until `connect_by` or a stop request, and sends `request` once. After an
  // error, nothing was sent, and there is no use in trying again.
  absl::StatusOr<std::unique_ptr<Call>> Start(const Rpc& rpc, const Message& request,
                                              Deadline connect_by, std::optional<Deadline> deadline,
                                              const std::stop_token& stop = {});

  // Makes a whole call, as often as `effect` and the timeout allow. `read` reads each attempt to
  // its end, and returns its status.
  absl::Status Stream(const Rpc& rpc, Effect effect, const Message& request,
                      absl::FunctionRef<absl::Status(Call&, Deadline)> read);
  // The same for a call with one response.
  absl::Status Unary(const Rpc& rpc, Effect effect, const Message& request, Message& response);

  void Close() { closed_ = true; }
  // FailedPrecondition after Close.
  absl::Status CheckOpen() const;

 private:
  absl::Status ParseUrl(std::string_view url);
  absl::Status OpenChannels();
  absl::Status Ping();
  std::unique_ptr<Call> Send(Channel& channel, const Rpc& rpc, const Message& request,
                             std::optional<Deadline> deadline) const;

  std::string instance_;
  std::string app_profile_;
  ConnectOptions options_;
  std::vector<std::unique_ptr<Channel>> data_channels_;
  std::unique_ptr<Channel> admin_channel_;
  std::atomic<size_t> turn_ = 0;
  std::atomic<bool> closed_ = false;
};

// A table at a Client.
struct TableRef {
  // A request of the data protocol, with the fields that all of them have.
  template <class Request>
  Request NewRequest() const {
    Request request;
    request.set_table_name(name);
    request.set_app_profile_id(client->app_profile());
    return request;
  }

  std::shared_ptr<Client> client;
  std::string name;  // "projects/P/instances/I/tables/T"
};

// The Unimplemented for `what`, which the service cannot do.
absl::Status NotOnBigtable(std::string_view what);

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_CLIENT_H_
