// Serves a Database over Cloud Bigtable's protocol. Link widetable::server.
#ifndef WIDETABLE_SERVER_H_
#define WIDETABLE_SERVER_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/database.h"
#include "widetable/table.h"

namespace widetable::server {

// Something that the holder of a token may do. Whatever it is not granted is PermissionDenied, and
// no answer or error reveals rows or families beyond its grants.
struct Grant {
  enum class Right : std::uint8_t {
    kRead,
    kWrite,  // It does not include reading, which a conditional write or an increment needs too.
    kAdminister,  // Reading, writing, and all else: creating, altering, dropping and backups.
  };

  // As ServerOptions::token. A token may have many grants, but only one of each right for a table.
  std::string token = {};
  Right right = Right::kRead;
  // Its name for Database::OpenTable, or "*" for all.
  std::string table = {};
  // If set, only the rows with one of these prefixes, and only these families. Not for kAdminister.
  std::optional<std::vector<std::string>> key_prefixes = std::nullopt;
  std::optional<std::vector<std::string>> families = std::nullopt;
};

// Another cluster of the same database.
struct Peer {
  std::string name = {};
  // HOST:PORT, which is reached with this server's token, and with TLS if this server has that. The
  // peer's certificate must then be signed by one in this server's chain. For any other token or
  // certificates, give a widetable:// address as remote::Connect takes it.
  std::string address = {};
};

// Makes the database one of several clusters that replicate it. See docs/replication.md.
struct ClusterOptions {
  // 1 to 50 of the characters a-z A-Z 0-9 - _ . The database remembers it. Without `join`, a
  // database that is not replicated yet becomes the leader of a new group.
  std::string name = {};
  // All the other clusters, whether or not they have joined yet.
  std::vector<Peer> peers = {};
  // Has the leader seed the database, which must be empty, or must have been removed from the
  // group. Until that is done, its tables are Unavailable. It changes nothing for a member.
  bool join = false;
  // Joins as a cluster that refuses writes. Once the database is a member, its role is stored.
  bool standby = false;
  // The leader removes a cluster once it keeps more than this on disk for it. At least 1 MiB.
  std::uint64_t max_backlog_bytes = std::uint64_t{8} << 30;
  // Told in a line of text when a cluster joins, leaves or cannot be reached. It is called on any
  // thread, must be quick, and must not call the database or the server.
  std::function<void(std::string_view)> on_note = nullptr;
};

struct ServerOptions {
  // HOST:PORT. The host is an IPv4 address, an IPv6 address in brackets, or "localhost". Port 0
  // takes any that is free. A host that is not loopback needs both TLS and a token, or `insecure`.
  std::string listen = "127.0.0.1:8086";

  // For TLS: the certificate chain and its key, both in PEM. Both or neither.
  std::string tls_certificate = {};
  std::string tls_key = {};

  // A token that allows everything. Printable ASCII, without spaces. If there is one, here or in
  // `grants`, every call but a health check must bear the header "authorization: Bearer TOKEN".
  // Without any, only this process's user and root are served, and any other gets PermissionDenied.
  std::string token = {};

  // Allows any host without TLS or without a token, and any user without a token. Whoever reaches
  // the port may then be able to read and delete everything.
  bool insecure = false;

  // For every write that a client makes. Bigtable's clients take an answered write to be durable.
  WriteOptions write = {.sync = true};

  // A larger request is answered ResourceExhausted. A call beyond this many at once is answered
  // Unavailable, and its client tries again. Each call has a thread, which a scan that waits for
  // its client gives up to a new call. From 1 KiB to 1 GiB, and from 1 to 10,000.
  std::size_t max_request_bytes = std::size_t{256} << 20;
  int max_calls = 256;

  // How long Stop lets calls go on before it ends them. From 0 to a day.
  std::chrono::milliseconds drain_time = std::chrono::seconds(10);

  // PROJECT/INSTANCE: the instance that has the database's own tables. The database remembers it.
  // If empty, it is the one that is remembered, or else the first that a client names.
  std::string instance = {};

  // The memory that calls may keep beside the database's own, at least 8 MiB. Give it the value of
  // Options::memory_budget. To stay within it, large requests and values wait their turn, and scans
  // with slow clients end with Unavailable. One request or value that needs more is still served.
  std::size_t memory_budget = std::size_t{256} << 20;

  // A scan whose client takes nothing for this long ends with Unavailable, and Bigtable's clients
  // then resume it. A client's snapshot or transaction ends if it is unused for ten times as long.
  // From 1 ms to a day.
  std::chrono::milliseconds stall_timeout = std::chrono::seconds(30);

  // The tokens that allow only some things.
  std::vector<Grant> grants = {};

  // Needed if the database is replicated, or is to be.
  std::optional<ClusterOptions> cluster = std::nullopt;

  // The InvalidArgument, if any, that Server::Start would return.
  absl::Status status() const;
};

// A running server, on threads of its own. The program may go on using the database beside it.
//
//   absl::StatusOr<server::Server> server = server::Server::Start(database);
//
// The database's own tables answer to one instance: see ServerOptions::instance. Every other that a
// client names has tables of its own in the same database, which Database::ListTables leaves out
// and Database::OpenTable knows as "@PROJECT/INSTANCE:TABLE".
//
// Any thread may call it. A server that was moved from may only be assigned to or destroyed.
class Server {
 public:
  // Returns once it accepts calls. It keeps `database` open until it is destroyed.
  //   InvalidArgument     An option is malformed, or the host is not loopback and not protected.
  //   FailedPrecondition  `instance` names one that already has tables of its own, `cluster`
  //                       does not fit the database, or the database is closed.
  //   Unavailable         It cannot listen at the address, or cannot use the certificate and key.
  static absl::StatusOr<Server> Start(const Database& database, const ServerOptions& options = {});

  Server(Server&& other) noexcept;
  Server& operator=(Server&& other) noexcept;
  // Stops.
  ~Server();

  // HOST:PORT, with the port that was taken.
  std::string_view address() const ABSL_ATTRIBUTE_LIFETIME_BOUND;
  int port() const;

  // In Prometheus's text format: the database's statistics, the lag of its indexes and its peers,
  // and the server's calls with their results and latencies.
  absl::StatusOr<std::string> GetMetrics() const;

  // Answers Unavailable to new calls and to those that outlast the drain time, and returns when all
  // have ended. It does not close the database. A second Stop does nothing.
  void Stop();

 private:
  class Running;
  explicit Server(std::unique_ptr<Running> running);

  std::unique_ptr<Running> running_;
};

}  // namespace widetable::server

#endif  // WIDETABLE_SERVER_H_
