#ifndef WIDETABLE_CLOUD_REMOTE_ADDRESS_H_
#define WIDETABLE_CLOUD_REMOTE_ADDRESS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "widetable/remote.h"

namespace widetable::remote {

// What a URL says, with the files that it names.
struct Address {
  static absl::StatusOr<Address> Parse(std::string_view url, const ConnectOptions& options);

  // Which cluster takes a call.
  enum class Routing : std::uint8_t {
    kDirect,  // The only one that is named, whatever it is.
    kOneCluster,
    kAnyCluster,
  };

  bool is_native() const { return !hosts.empty(); }

  // "projects/P/instances/I"
  std::string instance = {};
  // Empty for the default.
  std::string app_profile = {};

  // Only for a widetable server.
  std::vector<std::string> hosts = {};
  Routing routing = Routing::kDirect;
  bool row_affinity = false;
  bool tls = false;
  std::string ca_certificates = {};
  std::string token = {};
};

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_ADDRESS_H_
