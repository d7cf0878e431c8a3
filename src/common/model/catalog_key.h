#ifndef WIDETABLE_COMMON_MODEL_CATALOG_KEY_H_
#define WIDETABLE_COMMON_MODEL_CATALOG_KEY_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace widetable::internal {

// What a table is for. The role, and not the name, decides which calls see it. The values are
// stored.
enum class TableRole : uint8_t {
  kUser = 0,
  kStream = 1,  // The change stream of its owner.
  kIndex = 2,   // The entries of an index of its owner.
  kGuest = 3,   // A user's table that a server keeps for another instance than the database's own.
  kServerState = 4,  // What a server remembers of itself.
  kSharedState = 5,  // The same, for what the servers of all clusters must know.
  kJournal = 6,      // The commits that other clusters may still need.
};
inline constexpr TableRole kLastTableRole = TableRole::kJournal;

// Whether the public calls open such a table, and the statistics list it.
inline bool IsPublic(TableRole role) {
  return role == TableRole::kUser || role == TableRole::kGuest;
}
// Whether all clusters have the same rows in such a table.
inline bool IsReplicated(TableRole role) {
  return IsPublic(role) || role == TableRole::kSharedState;
}
// Whether such a table belongs to another one, and is dropped with it.
inline bool HasOwner(TableRole role) {
  return role == TableRole::kStream || role == TableRole::kIndex;
}

// Identifies a table by its name and role. A lookup does not find a table that has the same name
// but another role.
struct CatalogKey {
  // The key of the table that a user calls `name`. A guest is called "@PROJECT/INSTANCE:TABLE".
  static CatalogKey Public(std::string_view name) {
    return {name, name.starts_with('@') ? TableRole::kGuest : TableRole::kUser};
  }

  std::string_view name = {};
  TableRole role = TableRole::kUser;
  // The name of the public table that owns this one. Used only when a table is created.
  std::string_view owner = {};
};

// No two tables have the same name, whatever their roles, so that a message or a salvage report can
// name any of them. These make the names of owned tables, which no user can give a table.
inline constexpr std::string_view kIndexStorePrefix = "_index.";
// A name that would be too long keeps this many bytes, and ends in "." and a hash of the whole.
inline constexpr size_t kUnhashedNameBytes = 33;
std::string IndexStoreName(std::string_view table, std::string_view index);
std::string StreamName(std::string_view table);

// InvalidArgument unless Cloud Bigtable would take the name.
absl::Status CheckTableName(std::string_view name);
// InvalidArgument unless a table with this role may have the name.
absl::Status CheckTableName(std::string_view name, TableRole role);
absl::Status NoSuchTable(std::string_view name);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_CATALOG_KEY_H_
