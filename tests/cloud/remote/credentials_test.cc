// These only read files. None looks for the machine's identity, and none makes a connection.

#include "cloud/remote/credentials.h"

#include <google/protobuf/message_lite.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "cloud/remote/channel.h"
#include "gtest/gtest.h"
#include "support/status_matchers.h"
#include "support/temp_directory.h"

namespace widetable::remote {
namespace {

// Sets an environment variable for as long as it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* former = std::getenv(name)) former_ = former;
    setenv(name, value.c_str(), /*replace=*/1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { former_ ? setenv(name_, former_->c_str(), /*replace=*/1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> former_;
};

class CredentialsTest : public testing::Test {
 protected:
  static constexpr const char* kVariable = "GOOGLE_APPLICATION_CREDENTIALS";
  static constexpr const char* kGcloudFile = ".config/gcloud/application_default_credentials.json";
  static constexpr const char* kMadeUpUser =
      R"({"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "c"})";

  std::string Write(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = home.path() / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
    return path;
  }

  test::TempDirectory home;
  ScopedVariable home_variable{"HOME", home.path()};
  ScopedVariable no_named_file{kVariable, ""};
};

// gcloud's file is valid here, so a search that did go on would end there.
TEST_F(CredentialsTest, ANamedFileThatCannotBeUsedIsNotPassedOver) {
  Write(kGcloudFile, kMadeUpUser);
  for (const std::string& path :
       {(home.path() / "absent").string(), home.path().string(), Write("empty", ""),
        Write("cut", std::string(kMadeUpUser).substr(0, 50)),
        Write("keyless", R"({"type": "service_account"})"),
        Write("hollow", R"({"type": "external_account"})"),
        Write("unknown", R"({"type": "impersonated_service_account"})")}) {
    const ScopedVariable named(kVariable, path);
    EXPECT_STATUS(GoogleChannel("127.0.0.1:1"), kUnauthenticated, path);
  }
}

TEST_F(CredentialsTest, NorIsGclouds) {
  EXPECT_EQ(test::Must(CredentialsFromFile()), nullptr);
  Write(kGcloudFile, "{}");
  EXPECT_STATUS(CredentialsFromFile(), kUnauthenticated, "gcloud");
  Write(kGcloudFile, kMadeUpUser);
  EXPECT_NE(test::Must(CredentialsFromFile()), nullptr);
}

TEST_F(CredentialsTest, ANamedFileComesFirst) {
  Write(kGcloudFile, "{}");
  const ScopedVariable named(kVariable, Write("user", kMadeUpUser));
  ASSERT_NE(test::Must(CredentialsFromFile()), nullptr);
  EXPECT_OK(DefaultCredentials());
}

}  // namespace
}  // namespace widetable::remote
