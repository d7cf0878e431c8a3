// The cell layout on a map in memory. It is not a competitor: it gives checksums to compare with
// widetable's where no peer is installed.
#include <functional>
#include <map>
#include <mutex>

#include "bench/stores/cell_layout.h"
#include "bench/stores/store.h"

namespace widetable::bench {
namespace {

using Entries = std::map<std::string, std::string, std::less<>>;

struct Contents {
  std::mutex mutex;
  Entries entries;
};

class MapEngine {
 public:
  explicit MapEngine(Contents& contents)
      : entries_(contents.entries), lock_(contents.mutex, std::defer_lock) {}

  void BeginWrite() { lock_.lock(); }
  void Put(std::string_view key, std::string_view value) { entries_[std::string(key)] = value; }
  void Commit() { lock_.unlock(); }

  void BeginRead(Reach /*reach*/, std::string_view /*prefix*/) { lock_.lock(); }
  bool Seek(std::string_view key) {
    cursor_ = entries_.lower_bound(key);
    return cursor_ != entries_.end();
  }
  bool Next() { return ++cursor_ != entries_.end(); }
  std::string_view key() const { return cursor_->first; }
  std::string_view value() const { return cursor_->second; }
  void EndRead() { lock_.unlock(); }

 private:
  Entries& entries_;
  std::unique_lock<std::mutex> lock_;
  Entries::iterator cursor_;
};

class ReferenceStore final : public Store {
 public:
  explicit ReferenceStore(Contents& contents) : contents_(contents) {}

  std::unique_ptr<Session> NewSession(Durability /*durability*/) override {
    return std::make_unique<CellSession<MapEngine>>(contents_);
  }
  void Settle() override {}
  std::string Describe() const override { return "a std::map, for its checksums alone"; }

 private:
  Contents& contents_;
};

}  // namespace

std::unique_ptr<Store> OpenReference(const StoreOptions& options) {
  // A store's contents outlive it, so that a workload can reopen it.
  static std::map<std::filesystem::path, Contents> directories;
  return std::make_unique<ReferenceStore>(directories[options.directory]);
}

}  // namespace widetable::bench
