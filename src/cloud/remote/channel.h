// All that the client asks of gRPC, whose headers are slow to compile and so stay behind this one.
#ifndef WIDETABLE_CLOUD_REMOTE_CHANNEL_H_
#define WIDETABLE_CLOUD_REMOTE_CHANNEL_H_

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace google::protobuf {
class MessageLite;
}  // namespace google::protobuf

namespace widetable::remote {

using Message = ::google::protobuf::MessageLite;
using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
using Header = std::pair<std::string, std::string>;
// What the service asks to be told again in the retries of a call, so that it can route them
// elsewhere.
using Cookies = std::map<std::string, std::string>;

// One request and its responses, for one thread at a time. Destroying it cancels it.
class Call {
 public:
  virtual ~Call() = default;

  // Returns false at the end. If nothing has come by `deadline`, that is the end.
  virtual bool Read(Message& response, Deadline deadline) = 0;
  // Once Read has returned false.
  virtual const absl::Status& status() const = 0;
  virtual void TakeCookies(Cookies& cookies) const = 0;
  // Makes the end come at once. Any thread may call this.
  virtual void Cancel() = 0;
};

// A connection, which is made again whenever it is lost. Thread-safe.
class Channel {
 public:
  virtual ~Channel() = default;

  virtual const std::string& host() const = 0;
  // False if there is no connection by `deadline`.
  virtual bool AwaitConnection(Deadline deadline) = 0;
  // The call fails at once if there is no connection and none can be made. The server is told of
  // `deadline`.
  virtual std::unique_ptr<Call> Start(const std::string& method, std::span<const Header> headers,
                                      const Message& request, std::optional<Deadline> deadline) = 0;
};

// Whether a channel pings its server, so that within seconds it notices one that has gone silent
// or has come back. Only a widetable server allows that.
enum class Pings : std::uint8_t { kOff, kOn };

// None of these connects yet.
std::unique_ptr<Channel> PlainChannel(const std::string& host, Pings pings = Pings::kOff);
// `roots` are certificates in PEM, or empty for the system's.
std::unique_ptr<Channel> TlsChannel(const std::string& host, const std::string& roots, Pings pings);
// Unauthenticated if there are no default credentials, or they cannot be used.
absl::StatusOr<std::unique_ptr<Channel>> GoogleChannel(const std::string& host);

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_CHANNEL_H_
