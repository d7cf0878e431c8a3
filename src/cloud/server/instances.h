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
#include "common/api/replica.h"
#include "common/base/mutex.h"
#include "widetable/database.h"

namespace widetable::server {

// The tables of every instance that clients name, all in one database, so that they share its log,
// its budget and its backups. One instance, the owner, has the database's own tables. Those of any
// other are stored as "@PROJECT/INSTANCE:TABLE", and the owner's name is stored too.
//
// Thread-safe.
class Instances {
 public:
  struct Caller {
    // Whether the instance that it names becomes the owner, if there is none yet. If not, it is
    // only shown the database's own tables.
    bool may_choose_owner = false;
    // Whether it knows the stored names, so that for it no instance stands for the owner.
    bool literal = false;
  };

  // The names of tables, as one caller means them.
  class Names {
   public:
    Names(Instances& instances, Caller caller) : instances_(instances), caller_(caller) {}

    // What comes before the ids of the instance's tables in their stored names.
    absl::StatusOr<std::string> PrefixOf(const wire::InstancePath& instance) const {
      return instances_.PrefixOf(instance, caller_);
    }
    // The name for Database::OpenTable of a table that a request names in full.
    absl::StatusOr<std::string> StoredName(std::string_view name) const;
    // The same for a table that is to be created.
    absl::StatusOr<std::string> NameToCreate(std::string_view instance_name,
                                             std::string_view table) const;
    // Their ids, sorted.
    absl::StatusOr<std::vector<std::string>> ListTables(const wire::InstancePath& instance) const;

   private:
    Instances& instances_;
    const Caller caller_;
  };

  // `owner` is as ServerOptions::instance, and has been checked.
  static absl::StatusOr<std::unique_ptr<Instances>> Open(Database database, std::string_view owner);

  explicit Instances(Database database);

  // The ids of the project's instances that are the owner or have a table.
  absl::StatusOr<std::set<std::string>> List(std::string_view project);

 private:
  absl::StatusOr<std::vector<std::string>> TablesWithPrefix(std::string_view prefix) const;
  absl::StatusOr<std::string> PrefixOf(const wire::InstancePath& instance, Caller caller);
  absl::Status LoadOwner();
  absl::Status SaveOwner();

  const Database database_;
  // Null unless it is replicated. Only the leader then chooses the owner, and may choose anew.
  internal::Replica* replica_;
  // Once this is set, owner_ is stored. Without replication it then does not change, so it can be
  // read without the mutex.
  std::atomic<bool> saved_ = false;
  internal::Mutex mutex_;
  std::string owner_;  // "PROJECT/INSTANCE", escaped. Empty if there is none yet.
};

// InvalidArgument unless `text` is PROJECT/INSTANCE.
absl::Status CheckInstanceOption(std::string_view text);

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_INSTANCES_H_
