#ifndef WIDETABLE_COMMON_MODEL_PLAIN_PACKER_H_
#define WIDETABLE_COMMON_MODEL_PLAIN_PACKER_H_

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "common/model/mutation_packer.h"
#include "common/model/table_rules.h"

namespace widetable::internal {

// Most mutations set a few short columns, each once and all at one time. For those, this makes the
// same bytes as ReadOperations and a MutationPacker would, in a fraction of their time.
class PlainPacker {
 public:
  // Returns nullopt if the mutation in `encoded` is not of that simple kind, or is invalid. The
  // result is valid until the next call.
  std::optional<PackedMutation> Pack(std::string_view encoded, const TableRules& table);

 private:
  static constexpr size_t kMaxColumns = 64;
  static constexpr size_t kMaxBytes = 4096;

  // Used instead of std::string_view because it has no constructor, so constructing a PlainPacker
  // does not have to initialize columns_.
  struct Bytes {
    const char* data;
    size_t size;

    std::string_view view() const { return {data, size}; }
  };

  struct Column {
    const FamilyRules* family;
    Bytes qualifier;
    Bytes value;
  };

  // Inserts `column` in sorted order among the first `count` elements of columns_. Returns false if
  // the same column is already there.
  bool Insert(const Column& column, size_t count);

  std::array<Column, kMaxColumns> columns_;
  // An encoded operation has at least four bytes of header, and its column needs at most five in
  // the layout. So the layout exceeds the input by at most one byte per column, plus one byte for
  // the number of columns.
  std::array<char, kMaxBytes + kMaxColumns + 1> layout_;
  std::array<char, kMaxBytes> data_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_PLAIN_PACKER_H_
