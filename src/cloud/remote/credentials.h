// Google's application default credentials. gRPC's own search passes over a file that it cannot
// use, and goes on to the next identity: that of gcloud, and then the machine's. Ours stops at the
// first file that is named or present.
#ifndef WIDETABLE_CLOUD_REMOTE_CREDENTIALS_H_
#define WIDETABLE_CLOUD_REMOTE_CREDENTIALS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace grpc {
class CallCredentials;
class ChannelCredentials;
}  // namespace grpc

namespace widetable::remote {

// The error gives only the cause.
absl::StatusOr<std::string> ReadSmallFile(const std::string& path);

// Those in the file that GOOGLE_APPLICATION_CREDENTIALS names, or else in gcloud's. Null if there
// is neither, and Unauthenticated if the file cannot be used. It does not use the network.
absl::StatusOr<std::shared_ptr<grpc::CallCredentials>> CredentialsFromFile();

// TLS with those credentials, or if there is no file, with the machine's. Unauthenticated if there
// are none.
absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> DefaultCredentials();

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_CREDENTIALS_H_
