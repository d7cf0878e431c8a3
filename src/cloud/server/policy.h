// What each token allows.
#ifndef WIDETABLE_CLOUD_SERVER_POLICY_H_
#define WIDETABLE_CLOUD_SERVER_POLICY_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "widetable/server.h"

namespace widetable::server {

// The holder of a token.
class Principal {
 public:
  using Right = Grant::Right;
  static constexpr std::string_view kAllTables = "*";

  // Null if it has no such right on the table, which may be kAllTables.
  const Grant* Find(Right right, std::string_view table) const;
  bool Knows(std::string_view table) const {
    return Find(Right::kRead, table) != nullptr || Find(Right::kWrite, table) != nullptr;
  }
  // Whether it may write to any table at all.
  bool Writes() const;
  bool ReadsAllOf(std::string_view table) const;
  // PermissionDenied unless Find finds a grant.
  absl::Status Check(Right right, std::string_view table) const;

 private:
  friend class Policy;

  std::vector<Grant> grants_;  // They all have the same token.
};

// Immutable.
class Policy {
 public:
  // `options` have been checked.
  explicit Policy(const ServerOptions& options);

  // Who presents this authorization header. Null for nobody. The time that it takes does not
  // depend on where the header differs from a token.
  const Principal* Authenticate(std::string_view header) const;

 private:
  std::vector<Principal> principals_;
  bool needs_token_ = false;
};

inline bool HasTokens(const ServerOptions& options) {
  return !options.token.empty() || !options.grants.empty();
}
// InvalidArgument if a token or a grant is malformed, or two grants leave open what is allowed.
absl::Status CheckTokens(const ServerOptions& options);

inline bool IsNarrow(const Grant& grant) { return grant.key_prefixes || grant.families; }
bool AllowsKey(const Grant& grant, std::string_view key);
bool AllowsFamily(const Grant& grant, std::string_view family);
// `status`, without its message if that could name a row or a family that the request does not.
absl::Status WithoutSecrets(absl::Status status);
// The parts of `range` that it allows, in order.
std::vector<RowRange> AllowedParts(const Grant& grant, const RowRange& range);

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_POLICY_H_
