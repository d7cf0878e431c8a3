#include "cloud/remote/credentials.h"

#include <grpcpp/security/credentials.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::remote {
namespace {

// gRPC logs each form that it is given in vain, so only those that the text names are tried.
std::shared_ptr<grpc::CallCredentials> ParseCredentials(const std::string& json) {
  std::shared_ptr<grpc::CallCredentials> credentials;
  const auto may_be = [&](const char* type) {
    return credentials == nullptr && absl::StrContains(json, type);
  };
  if (may_be("\"service_account\"")) credentials = grpc::ServiceAccountJWTAccessCredentials(json);
  if (may_be("\"authorized_user\"")) credentials = grpc::GoogleRefreshTokenCredentials(json);
  if (may_be("\"external_account\"")) credentials = grpc::ExternalAccountCredentials(json, {});
  return credentials;
}

absl::StatusOr<std::shared_ptr<grpc::CallCredentials>> LoadCredentials(const std::string& path,
                                                                       std::string_view origin) {
  const auto unusable = [&](std::string_view fault) {
    return absl::UnauthenticatedError(internal::Sprintf(
        "cannot use the credentials in %s, from %s: %s", internal::QuotePath(path), origin, fault));
  };
  const absl::StatusOr<std::string> json = ReadSmallFile(path);
  if (!json.ok()) return unusable(std::string(json.status().message()));
  if (std::shared_ptr<grpc::CallCredentials> credentials = ParseCredentials(*json)) {
    return credentials;
  }
  return unusable("it is not a valid service_account, authorized_user or external_account file");
}

}  // namespace

absl::StatusOr<std::string> ReadSmallFile(const std::string& path) {
  constexpr std::streamsize kMaxBytes = 1 << 20;
  std::string text(kMaxBytes, '\0');
  std::ifstream file(path, std::ios::binary);
  if (file) file.read(text.data(), kMaxBytes);
  if (file) return absl::InvalidArgumentError("the file is too large");
  if (!file.eof()) return absl::InvalidArgumentError(std::generic_category().message(errno));
  text.resize(file.gcount());
  return text;
}

absl::StatusOr<std::shared_ptr<grpc::CallCredentials>> CredentialsFromFile() {
  constexpr const char* kVariable = "GOOGLE_APPLICATION_CREDENTIALS";
  if (const char* path = std::getenv(kVariable); path != nullptr && *path != '\0') {
    return LoadCredentials(path, kVariable);
  }
  const char* home = std::getenv("HOME");
  if (home == nullptr) return nullptr;
  const std::string path =
      internal::Sprintf("%s/.config/gcloud/application_default_credentials.json", home);
  // A service often runs with a HOME that it may not enter, which is no sign of a file.
  struct stat unused{};
  if (lstat(path.c_str(), &unused) != 0) return nullptr;
  return LoadCredentials(path, "gcloud");
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> DefaultCredentials() {
  WT_ASSIGN_OR_RETURN(const std::shared_ptr<grpc::CallCredentials> from_file,
                      CredentialsFromFile());
  std::shared_ptr<grpc::ChannelCredentials> credentials =
      from_file != nullptr ? grpc::CompositeChannelCredentials(grpc::SslCredentials({}), from_file)
                           : grpc::GoogleDefaultCredentials();
  if (credentials != nullptr) return credentials;
  return absl::UnauthenticatedError(
      "found no Google credentials; run \"gcloud auth application-default login\", or set "
      "GOOGLE_APPLICATION_CREDENTIALS, or for an emulator BIGTABLE_EMULATOR_HOST");
}

}  // namespace widetable::remote
