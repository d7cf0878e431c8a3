// The methods that the server answers, by their names on the wire.
#ifndef WIDETABLE_CLOUD_SERVER_METHODS_H_
#define WIDETABLE_CLOUD_SERVER_METHODS_H_

#include <grpcpp/support/byte_buffer.h>

#include <string_view>

#include "absl/status/status.h"

namespace widetable::server {

class Call;
struct Served;

inline constexpr std::string_view kDataService = "google.bigtable.v2.Bigtable";
inline constexpr std::string_view kAdminService = "google.bigtable.admin.v2.BigtableTableAdmin";

struct Method {
  std::string_view service;
  std::string_view name;
  // Answers the request that `call` has received. The last response, if there is one, is left in
  // `last` to go out with the status.
  absl::Status (*run)(const Served& served, Call& call, grpc::ByteBuffer& last);
  // Whether its requests carry values, and so may be large.
  bool uploads = false;
};

// For "/SERVICE/NAME". Null if there is none.
const Method* FindMethod(std::string_view path);

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_METHODS_H_
