#include "tools/cli/serve_indexes.h"

#include <chrono>
#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "tools/cli/console.h"
#include "widetable/index.h"

namespace widetable::cli {
namespace {

class IndexKeeper {
 public:
  explicit IndexKeeper(Database database) : database_(std::move(database)) {}

  // Table by table, so that an index that cannot be opened does not hold up those of the others.
  void Look() {
    std::map<std::string, Indexer> indexers;
    for (const std::string& table : database_.ListTables().value_or(std::vector<std::string>())) {
      const absl::StatusOr<std::vector<Index>> indexes = Index::List(database_, table);
      Warn("the indexes of the table " + table + " are", indexes.status());
      for (const Index& index : indexes.value_or(std::vector<Index>())) {
        const std::string title =
            absl::StrFormat("the index %s of the table %s is", index.schema().name, table);
        // The Indexer of a synchronous index ends, and so would not notice that it was dropped.
        const std::string key = title + (index.schema().asynchronous ? "a" : "s");
        auto running = indexers_.extract(key);
        // NotFound means that the index has been dropped, and this is another of the same name.
        if (running.empty() || absl::IsNotFound(running.mapped().status())) {
          indexers.try_emplace(key, index);
        } else {
          Warn(title, running.mapped().status());
          indexers.insert(std::move(running));
        }
      }
    }
    indexers_ = std::move(indexers);
  }

 private:
  // Once for each new error.
  void Warn(const std::string& what, const absl::Status& status) {
    if (status.ok()) {
      warned_.erase(what);
    } else if (std::exchange(warned_[what], status) != status) {
      Tell(absl::StrFormat("warning: %s not kept up: %s", what, status.message()));
    }
  }

  const Database database_;
  std::map<std::string, Indexer> indexers_;
  std::map<std::string, absl::Status> warned_;
};

}  // namespace

std::jthread KeepIndexesUp(const Database& database) {
  return std::jthread([database](const std::stop_token& stop) {
    IndexKeeper keeper(database);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
      try {
        keeper.Look();
      } catch (const std::exception& error) {
        Tell(absl::StrFormat("warning: the indexes are not kept up: %s", error.what()));
      }
      std::condition_variable_any().wait_for(lock, stop, std::chrono::seconds(1),
                                             [] { return false; });
    }
  });
}

}  // namespace widetable::cli
