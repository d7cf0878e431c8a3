// What the module's objects hold.
#ifndef WIDETABLE_PYTHON_NATIVE_HANDLES_H_
#define WIDETABLE_PYTHON_NATIVE_HANDLES_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "python/native/runtime.h"
#include "widetable/database.h"

namespace widetable::python {

// The least key, and the least one above the range if there is one.
using Bounds = std::pair<std::string, std::optional<std::string>>;
inline ByteRange RangeOf(const Bounds& bounds) {
  return bounds.second ? ByteRange::RightOpen(bounds.first, *bounds.second)
                       : ByteRange::StartingAt(bounds.first);
}

// A row, and the schema that says what its values mean.
struct TypedRow {
  Row row;
  std::shared_ptr<const TableSchema> schema;
};

// Python's threads may share a transaction, and may keep it after the function that was given it.
struct SharedTransaction {
  static absl::Status Ended() { return absl::FailedPreconditionError("the transaction has ended"); }

  std::mutex mutex;                  // Guards these, and the transaction's readers.
  std::optional<Transaction> owned;  // Absent for that of RunTransaction.
  Transaction* open = nullptr;       // Null once it has ended.
};

// Every value that is read or written needs its type, so a table keeps its schema. Only this
// process can change that of an embedded table. A remote table's is fetched again after a second.
// The GIL guards it all.
class SchemaCache {
 public:
  explicit SchemaCache(bool remote) : remote_(remote) {}

  // While one lasts, a schema may change at any moment, and so no cache is trusted.
  class Change {
   public:
    Change() { ++unfinished_changes; }
    Change(const Change&) = delete;
    ~Change() {
      --unfinished_changes;
      ++finished_changes;
    }
  };

  std::shared_ptr<const TableSchema> Get(const Table& table);

 private:
  static inline int unfinished_changes = 0;
  static inline std::uint64_t finished_changes = 0;

  bool remote_;
  std::shared_ptr<const TableSchema> schema_;
  std::uint64_t changes_seen_ = 0;
  std::chrono::steady_clock::time_point fetched_;
};

struct TableState {
  std::shared_ptr<const TableSchema> Schema() { return schema.Get(table); }

  Table table;
  SchemaCache schema;
  // If it is set, reads and writes of rows go through it.
  std::shared_ptr<SharedTransaction> transaction = nullptr;
};
using TableHandle = Handle<TableState>;

}  // namespace widetable::python

#endif  // WIDETABLE_PYTHON_NATIVE_HANDLES_H_
