#include "common/model/catalog_key.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "common/base/hash.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/schema.h"
#include "widetable/limits.h"

namespace widetable::internal {

std::string IndexStoreName(std::string_view table, std::string_view index) {
  std::string whole = Sprintf("%s%s.%s", kIndexStorePrefix, table, index);
  // Only a hashed name has the full length, so the two kinds never collide.
  if (whole.size() < kMaxTableNameBytes) return whole;
  return Sprintf("%s.%016x", whole.substr(0, kUnhashedNameBytes), Hash(whole));
}

std::string StreamName(std::string_view table) { return Sprintf("%s/changes", table); }

absl::Status CheckTableName(std::string_view name) {
  WT_RETURN_IF_ERROR(CheckName("table", name, kMaxTableNameBytes, "kMaxTableNameBytes"));
  if (name.front() == '-' || name.front() == '.') {
    return InvalidArgument("%s is not a table name: it may not begin with - or .", Quote(name));
  }
  return absl::OkStatus();
}

absl::Status CheckTableName(std::string_view name, TableRole role) {
  if (role == TableRole::kUser) {
    if (!name.starts_with(kIndexStorePrefix)) return CheckTableName(name);
    return InvalidArgument(
        R"(%s is not a table name: those that begin with "%s" are kept for indexes)", Quote(name),
        kIndexStorePrefix);
  }
  if (name.empty() || !std::ranges::all_of(name, [](char c) { return absl::ascii_isgraph(c); })) {
    return InvalidArgument("%s is not a table name", Quote(name));
  }
  return role == TableRole::kGuest ? CheckTableName(name.substr(name.rfind(':') + 1))
                                   : absl::OkStatus();
}

absl::Status NoSuchTable(std::string_view name) {
  return NotFound("there is no table %s", Quote(name));
}

}  // namespace widetable::internal
