// Cloud Bigtable, or a widetable server, behind the same Database and Table. Part of
// widetable::remote, which needs gRPC. docs/scaling-out.md and docs/server.md list how each differs
// from the embedded engine.
#ifndef WIDETABLE_REMOTE_H_
#define WIDETABLE_REMOTE_H_

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "widetable/database.h"

namespace widetable::remote {

struct ConnectOptions {
  // The longest that a call may take, with its retries. A BulkApply has this long for each of its
  // requests. A scan may last any time: this is the longest that it waits for a response, and that
  // it goes on retrying without getting further. At least 1 ms.
  std::chrono::milliseconds timeout = std::chrono::minutes(1);
  // The same for creating, altering and dropping a table, and for DropRows.
  std::chrono::milliseconds admin_timeout = std::chrono::minutes(10);
  // Calls take turns at this many connections, each opened when it is first needed. The service
  // allows 100 calls at once on each, open scans included. From 1 to 256.
  std::size_t connections = 4;

  // For a widetable:// address, in place of its token_file and its ca_file: the server's token, and
  // the certificates in PEM that may have signed the server's.
  std::string token = {};
  std::string ca_certificates = {};
};

// Connects to one of two kinds of address.
//
// "bigtable://PROJECT/INSTANCE", which "?app_profile=NAME" may follow, is Cloud Bigtable. That uses
// TLS and Google's application default credentials, unless the environment variable
// BIGTABLE_EMULATOR_HOST holds a HOST:PORT. Then it talks to that, in plain text.
//
// "widetable://HOST:PORT" is the database of a server::Server. "?token_file=PATH&ca_file=PATH" may
// follow. It uses TLS unless the host is loopback and no certificates are given; "tls=on" or
// "tls=off" overrides that. Without certificates it trusts the system's.
//
// For a replicated database, list the clusters: "widetable://HOST:PORT,HOST:PORT". By default every
// call goes to the leader. With "routing=any" it goes to any cluster that can take it, and
// "affinity=row" then keeps each row at one of them. See docs/replication.md.
//
//   InvalidArgument  The URL or an option is malformed.
//   Unauthenticated  There are no credentials, their file cannot be used, or the service refuses
//                    them. It never passes over a file for another identity.
//   Unavailable      Nothing answers.
//
// Calls on the result may also return any of the service's errors, DeadlineExceeded, and
// Unimplemented for what the service cannot do. After a passing failure, a call is retried if that
// is safe. These are never sent twice: CheckAndMutate, ReadModifyWrite, Increment, DropRows,
// changes of schema, and a mutation that has a Set without a timestamp. The exception is a call
// that the server has refused with a request to try again. IsOutcomeUnknown, in widetable/status.h,
// tells whether a write that failed may have taken effect.
absl::StatusOr<Database> Connect(std::string_view url, const ConnectOptions& options = {});

}  // namespace widetable::remote

#endif  // WIDETABLE_REMOTE_H_
