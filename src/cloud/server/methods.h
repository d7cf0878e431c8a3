// The methods that the server answers, by their names on the wire.
#ifndef WIDETABLE_CLOUD_SERVER_METHODS_H_
#define WIDETABLE_CLOUD_SERVER_METHODS_H_

#include <grpcpp/support/byte_buffer.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/status.h"

namespace widetable::server {

class Call;
struct Served;

struct Method {
  enum class Kind : std::uint8_t {
    kPlain,
    kUpload,   // Its requests carry values, and so may be large.
    kEndless,  // It goes on until it is stopped.
  };

  std::string_view service;
  std::string_view name;
  // Answers the request that `call` has received. The last response, if there is one, is left in
  // `last` to go out with the status.
  absl::Status (*run)(const Served& served, Call& call, grpc::ByteBuffer& last);
  Kind kind = Kind::kPlain;
};

std::span<const Method> AllMethods();

// For "/SERVICE/NAME". Null if there is none.
const Method* FindMethod(std::string_view path);
// The Unimplemented for such a path.
absl::Status NoSuchMethod(std::string_view path);

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_METHODS_H_
