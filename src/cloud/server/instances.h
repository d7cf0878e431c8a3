#ifndef WIDETABLE_CLOUD_SERVER_INSTANCES_H_
#define WIDETABLE_CLOUD_SERVER_INSTANCES_H_

#include <atomic>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/wire/names.h"
#include "common/base/mutex.h"
#include "widetable/database.h"

namespace widetable::server {

// The tables of every instance that clients name, all in one database, so that they share its log,
// its budget and its backups. One instance, the owner, has the database's own tables. Those of any
// other are stored as "@PROJECT/INSTANCE:TABLE", and the owner's name is stored too.
//
// Thread-safe. A call that is given an instance makes it the owner if there is none yet.
class Instances {
 public:
  // `owner` is as ServerOptions::instance, and has been checked.
  static absl::StatusOr<std::unique_ptr<Instances>> Open(Database database, std::string_view owner);

  explicit Instances(Database database) : database_(std::move(database)) {}

  // What comes before the ids of the instance's tables in their stored names.
  absl::StatusOr<std::string> PrefixOf(const wire::InstancePath& instance);
  // The name for Database::OpenTable of a table that a request names in full.
  absl::StatusOr<std::string> StoredName(std::string_view name);
  // The same for a table that is to be created.
  absl::StatusOr<std::string> NameToCreate(std::string_view instance_name, std::string_view table);
  // Their ids, sorted.
  absl::StatusOr<std::vector<std::string>> ListTables(const wire::InstancePath& instance);
  // The ids of the project's instances that are the owner or have a table.
  absl::StatusOr<std::set<std::string>> List(std::string_view project);

 private:
  absl::StatusOr<std::vector<std::string>> TablesWithPrefix(std::string_view prefix) const;
  absl::Status LoadOwner();
  absl::Status SaveOwner();

  const Database database_;
  // Once this is set, owner_ is stored and does not change, so it can be read without the mutex.
  std::atomic<bool> saved_ = false;
  internal::Mutex mutex_;
  std::string owner_;  // "PROJECT/INSTANCE", escaped. Empty if there is none yet.
};

// InvalidArgument unless `text` is PROJECT/INSTANCE.
absl::Status CheckInstanceOption(std::string_view text);

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_INSTANCES_H_
