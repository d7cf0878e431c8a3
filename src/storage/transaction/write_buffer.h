#ifndef WIDETABLE_STORAGE_TRANSACTION_WRITE_BUFFER_H_
#define WIDETABLE_STORAGE_TRANSACTION_WRITE_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/model/key_range.h"
#include "storage/commit/batch_builder.h"
#include "widetable/mutation.h"
#include "widetable/transaction.h"

namespace widetable::internal {

// A mutation of a row, or a drop of a range.
struct BufferedWrite {
  TableId table{};
  uint64_t serial = 0;  // No other write of the transaction has it, not even one that was undone.
  std::string key = {};
  Mutation mutation = {};
  std::unique_ptr<const RowRange> dropped = nullptr;

  // Adds it to a batch. Its Sets without a timestamp get `time`, if there is one.
  absl::Status AddTo(BatchBuilder& builder, std::optional<Timestamp> time) const;
};

// The writes of a transaction, in their order, as the caller gave them.
class WriteBuffer {
 public:
  WriteBuffer() = default;
  WriteBuffer(const WriteBuffer&) = delete;
  WriteBuffer& operator=(const WriteBuffer&) = delete;

  // What a write counts against kMaxTransactionBytes.
  static size_t BytesOf(std::string_view key, const Mutation& mutation);
  static size_t BytesOf(const KeyRange& range);

  void Add(TableId table, std::string_view key, const Mutation& mutation);
  void Add(TableId table, const KeyRange& dropped);

  std::span<const BufferedWrite> writes() const { return writes_; }
  size_t bytes() const { return bytes_; }

  size_t drops() const { return drops_.size(); }

  // Whether any write touches the row, or the range.
  bool Changes(TableId table, std::string_view key);
  bool Changes(TableId table, const KeyRange& range);
  // Adds the positions of those writes to `found`.
  void Find(TableId table, const KeyRange& range, std::vector<size_t>& found);

  void Clear() {
    by_row_.clear();
    drops_.clear();
    writes_.clear();
    bytes_ = ordered_ = 0;
  }
  Savepoint Mark() const;
  absl::Status RollbackTo(const Savepoint& savepoint);

 private:
  // Up to this many writes are searched one by one.
  static constexpr size_t kFewWrites = 16;

  // Orders positions by their writes' rows, and compares them with a row.
  struct ByRow {
    using is_transparent = void;
    using Place = std::tuple<TableId, std::string_view, size_t>;
    Place PlaceOf(size_t position) const {
      return {buffer->writes_[position].table, buffer->writes_[position].key, position};
    }
    static const Place& PlaceOf(const Place& place) { return place; }
    bool operator()(const auto& a, const auto& b) const { return PlaceOf(a) < PlaceOf(b); }

    const WriteBuffer* buffer;
  };

  // Stops and returns true once `visit`, which takes a write's position, does.
  bool AnyIn(TableId table, const KeyRange& range, absl::FunctionRef<bool(size_t)> visit);

  absl::InlinedVector<BufferedWrite, 4> writes_;
  size_t bytes_ = 0;
  uint64_t serials_ = 0;
  mutable uint64_t id_ = 0;  // Unique in the process, once it has a savepoint.

  // Positions in writes_: of all drops, and of the mutations before `ordered_`.
  std::vector<size_t> drops_;
  std::set<size_t, ByRow> by_row_{ByRow{this}};
  size_t ordered_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_TRANSACTION_WRITE_BUFFER_H_
