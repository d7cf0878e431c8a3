#ifndef WIDETABLE_CLOUD_REMOTE_CLIENT_H_
#define WIDETABLE_CLOUD_REMOTE_CLIENT_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/remote/address.h"
#include "cloud/remote/channel.h"
#include "cloud/remote/router.h"
#include "cloud/remote/rpc.h"
#include "widetable/remote.h"
#include "widetable/timestamp.h"

namespace widetable::remote {

// Beyond this, a deadline might not fit its type.
inline constexpr std::chrono::milliseconds kForever = std::chrono::years(10);

// What a call does, and so whether it may be sent again.
enum class Effect : uint8_t { kRead, kRepeatableWrite, kSingleWrite };

// The way to one instance: its connections, headers, deadlines and retries. Thread-safe.
class Client {
 public:
  // As remote::Connect.
  static absl::StatusOr<std::shared_ptr<Client>> Connect(std::string_view url,
                                                         const ConnectOptions& options);

  // The same, but it does not try whether anything answers.
  static absl::StatusOr<std::shared_ptr<Client>> Open(std::string_view url,
                                                      const ConnectOptions& options, Pings pings);

  const Router& router() const { return router_; }
  // The time now, but later than at any earlier call.
  Timestamp NextTimestamp();
  const Address& address() const { return address_; }
  const ConnectOptions& options() const { return options_; }

  // Waits for a connection until `connect_by` or a stop request, and sends `request` once. After an
  // error, nothing was sent, and there is no use in trying again.
  absl::StatusOr<std::unique_ptr<Call>> Start(const Rpc& rpc, const Message& request,
                                              const Cookies& cookies, Deadline connect_by,
                                              std::optional<Deadline> deadline);

  // Makes a whole call, as often as `effect` and the timeout allow. `read` reads each attempt to
  // its end, and returns its status.
  absl::Status Stream(const Rpc& rpc, Effect effect, const Message& request,
                      absl::FunctionRef<absl::Status(Call&, Deadline)> read);
  // The same for a call with one response.
  absl::Status Unary(const Rpc& rpc, Effect effect, const Message& request, Message& response);
  template <class Response>
  absl::StatusOr<Response> Ask(const Rpc& rpc, Effect effect, const Message& request) {
    Response response;
    if (absl::Status status = Unary(rpc, effect, request, response); !status.ok()) return status;
    return response;
  }

  void Close() { closed_ = true; }
  // FailedPrecondition after Close.
  absl::Status CheckOpen() const;

 private:
  absl::Status Ping(size_t cluster, Deadline deadline);
  std::unique_ptr<Call> Send(const Router::Route& route, const Rpc& rpc, const Message& request,
                             const Cookies& cookies, std::optional<Deadline> deadline) const;

  Address address_;
  ConnectOptions options_;
  std::string features_;
  Router router_;
  std::atomic<Timestamp> last_timestamp_;
  std::atomic<bool> closed_ = false;
};

// The Unimplemented for `what`, which the service cannot do.
absl::Status NotOnBigtable(std::string_view what);

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_CLIENT_H_
