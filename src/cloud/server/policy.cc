#include "cloud/server/policy.h"

#include <algorithm>
#include <cstddef>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/catalog_key.h"
#include "common/model/key_range.h"
#include "common/model/schema.h"
#include "widetable/limits.h"

namespace widetable::server {
namespace {

using Right = Grant::Right;

bool PresentsToken(std::string_view header, std::string_view token) {
  constexpr absl::string_view kScheme = "Bearer ";
  if (header.size() != kScheme.size() + token.size() ||
      !absl::StartsWithIgnoreCase({header.data(), header.size()}, kScheme)) {
    return false;
  }
  volatile int difference = 0;  // So that the compiler cannot leave the loop early.
  for (size_t i = 0; i < token.size(); ++i) {
    difference = difference | (header[kScheme.size() + i] ^ token[i]);
  }
  return difference == 0;
}

absl::Status CheckToken(std::string_view token) {
  if (std::ranges::all_of(token, [](char c) { return absl::ascii_isgraph(c); }))
    return absl::OkStatus();
  return internal::InvalidArgument("a token may hold only printable ASCII, without spaces");
}

absl::Status CheckGrant(const Grant& grant) {
  if (grant.token.empty()) return internal::InvalidArgument("it has no token");
  WT_RETURN_IF_ERROR(CheckToken(grant.token));
  if (grant.right > Right::kAdminister)
    return internal::InvalidArgument("its right is not one of those declared");
  if (grant.table != Principal::kAllTables)
    WT_RETURN_IF_ERROR(
        internal::CheckTableName(grant.table, internal::CatalogKey::Public(grant.table).role));
  if (grant.right == Right::kAdminister && IsNarrow(grant))
    return internal::InvalidArgument("administering cannot be limited to prefixes or families");
  if (!grant.families) return absl::OkStatus();
  for (const std::string& family : *grant.families)
    WT_RETURN_IF_ERROR(
        internal::CheckName("family", family, kMaxFamilyNameBytes, "kMaxFamilyNameBytes"));
  return absl::OkStatus();
}

// Two grants that do not agree, such as all of every table and a part of one, are a mistake.
bool Conflict(const Grant& a, const Grant& b) {
  return (a.right == b.right || a.right == Right::kAdminister || b.right == Right::kAdminister) &&
         (a.table == b.table || a.table == Principal::kAllTables ||
          b.table == Principal::kAllTables) &&
         (IsNarrow(a) || IsNarrow(b));
}

}  // namespace

const Grant* Principal::Find(Right right, std::string_view table) const {
  const auto found = std::ranges::find_if(grants_, [&](const Grant& grant) {
    return (grant.right == right || grant.right == Right::kAdminister) &&
           (grant.table == kAllTables || grant.table == table);
  });
  return found != grants_.end() ? &*found : nullptr;
}

bool Principal::Writes() const {
  return std::ranges::any_of(grants_,
                             [](const Grant& grant) { return grant.right != Right::kRead; });
}

bool Principal::ReadsAllOf(std::string_view table) const {
  const Grant* grant = Find(Right::kRead, table);
  return grant != nullptr && !IsNarrow(*grant);
}

absl::Status Principal::Check(Right right, std::string_view table) const {
  constexpr const char* kVerbs[] = {"reading", "writing", "administering"};
  if (Find(right, table) != nullptr) return absl::OkStatus();
  return absl::PermissionDeniedError(
      internal::Sprintf("the token does not allow %s %s", kVerbs[static_cast<size_t>(right)],
                        table == kAllTables ? "every table" : "table " + internal::Quote(table)));
}

Policy::Policy(const ServerOptions& options) : needs_token_(HasTokens(options)) {
  std::map<std::string, Principal> by_token;
  if (!options.token.empty() || !needs_token_)
    by_token[options.token].grants_.push_back(
        {options.token, Right::kAdminister, std::string(Principal::kAllTables)});
  for (Grant grant : options.grants) {
    if (grant.families) {
      std::ranges::sort(*grant.families);
      grant.families->erase(std::ranges::unique(*grant.families).begin(), grant.families->end());
    }
    by_token[grant.token].grants_.push_back(grant);
  }
  for (auto& [token, principal] : by_token) principals_.push_back(std::move(principal));
}

const Principal* Policy::Authenticate(std::string_view header) const {
  if (!needs_token_) return &principals_.front();
  const auto found = std::ranges::find_if(principals_, [header](const Principal& principal) {
    return PresentsToken(header, principal.grants_.front().token);
  });
  return found != principals_.end() ? &*found : nullptr;
}

absl::Status CheckTokens(const ServerOptions& options) {
  WT_RETURN_IF_ERROR(CheckToken(options.token));
  std::map<std::string_view, std::vector<const Grant*>> by_token;
  for (const Grant& grant : options.grants) {
    absl::Status status = CheckGrant(grant);
    if (grant.token == options.token)
      status.Update(internal::InvalidArgument("its token is the one that allows everything"));
    std::vector<const Grant*>& others = by_token[grant.token];
    if (std::ranges::any_of(others,
                            [&grant](const Grant* other) { return Conflict(*other, grant); }))
      status.Update(internal::InvalidArgument(
          "its token has another grant of that right on that table; make one of the two"));
    if (!status.ok())
      return internal::Explain("a grant for table " + internal::Quote(grant.table), status);
    others.push_back(&grant);
  }
  return absl::OkStatus();
}

bool AllowsKey(const Grant& grant, std::string_view key) {
  return !grant.key_prefixes ||
         std::ranges::any_of(*grant.key_prefixes,
                             [key](const std::string& prefix) { return key.starts_with(prefix); });
}

bool AllowsFamily(const Grant& grant, std::string_view family) {
  return !grant.families || std::ranges::count(*grant.families, family) > 0;
}

absl::Status WithoutSecrets(absl::Status status) {
  if (status.ok() || absl::IsInvalidArgument(status) || absl::IsPermissionDenied(status) ||
      absl::IsUnimplemented(status) || absl::IsOutOfRange(status)) {
    return status;
  }
  const char* message = "the cause is shown only to a token that may read the whole table";
  if (absl::IsNotFound(status))
    message = "the table, or a family that the request names, does not exist";
  if (absl::IsAlreadyExists(status))
    message = "a unique index already has a value that the write sets";
  const absl::Status redacted(status.code(), message);
  return IsOutcomeUnknown(status) ? internal::OutcomeUnknown(redacted) : redacted;
}

std::vector<RowRange> AllowedParts(const Grant& grant, const RowRange& range) {
  using internal::KeyRange;
  if (!grant.key_prefixes) return {range};
  std::vector<RowRange> allowed;
  for (const std::string& prefix : *grant.key_prefixes) allowed.push_back(RowRange::Prefix(prefix));
  std::vector<KeyRange> pieces;
  for (const RowRange& one : allowed) {
    if (const KeyRange piece = KeyRange::Of(one).Intersect(KeyRange::Of(range)); !piece.empty())
      pieces.push_back(piece);
  }
  std::vector<RowRange> parts;
  for (const KeyRange& piece : internal::Unite(std::move(pieces))) parts.push_back(piece.ToOwned());
  return parts;
}

}  // namespace widetable::server
