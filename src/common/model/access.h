#ifndef WIDETABLE_COMMON_MODEL_ACCESS_H_
#define WIDETABLE_COMMON_MODEL_ACCESS_H_

#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "widetable/changes.h"
#include "widetable/database.h"
#include "widetable/filter.h"
#include "widetable/mutation.h"
#include "widetable/table.h"
#include "widetable/transaction.h"

namespace widetable::internal {

// Gives the library's internals access to the private members of the public types.
struct Access {
  using Place = ChangeToken::Place;

  static std::string_view Operations(const Mutation& mutation) { return mutation.operations_; }
  static std::string_view Operations(const RowUpdate& update) { return update.operations_; }
  static std::string& Buffer(Mutation& mutation) { return mutation.operations_; }

  static const Place& PlaceOf(const ChangeToken& token) { return token.place_; }
  static ChangeToken MakeToken(const Place& place) {
    ChangeToken token;
    token.place_ = place;
    return token;
  }

  static const std::shared_ptr<const FilterNode>& Node(const Filter& filter) {
    return filter.node_;
  }
  static Filter MakeFilter(std::shared_ptr<const FilterNode> node) {
    Filter filter;
    filter.node_ = std::move(node);
    return filter;
  }

  static std::tuple<uint64_t, size_t, uint64_t> PlaceOf(const Savepoint& savepoint) {
    return {savepoint.transaction_, savepoint.writes_, savepoint.last_write_};
  }
  static Savepoint MakeSavepoint(uint64_t transaction, size_t writes, uint64_t last_write) {
    Savepoint savepoint;
    savepoint.transaction_ = transaction;
    savepoint.writes_ = writes;
    savepoint.last_write_ = last_write;
    return savepoint;
  }

  // The Database, Snapshot, Table or Transaction that stands for `backend`.
  template <class Handle, class Backend>
  static Handle MakeHandle(std::shared_ptr<Backend> backend) {
    return Handle(std::move(backend));
  }
  // Null once the reader has ended.
  static RowStream* StreamOf(const RowReader& reader) { return reader.stream_.get(); }
  static DatabaseBackend& BackendOf(const Database& database) { return *database.backend_; }
  static SnapshotBackend& BackendOf(const Snapshot& snapshot) { return *snapshot.backend_; }
  static TableBackend& BackendOf(const Table& table) { return *table.backend_; }
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_ACCESS_H_
