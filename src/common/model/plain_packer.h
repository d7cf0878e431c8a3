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
  // Nothing if the operations in `encoded` are not such a mutation, or not a valid one. The result
  // lasts until the next call.
  std::optional<PackedMutation> Pack(std::string_view encoded, const TableRules& table);

 private:
  static constexpr size_t kMaxColumns = 64;
  static constexpr size_t kMaxBytes = 4096;

  // Unlike std::string_view it has no constructor, so that making a packer costs nothing.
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

  // Puts the column in order among the first `count`. False if it is one of them.
  bool Insert(const Column& column, size_t count);

  std::array<Column, kMaxColumns> columns_;
  // An operation's four heads are gone from a layout, which has at most five bytes in their place,
  // and one for the number of columns.
  std::array<char, kMaxBytes + kMaxColumns + 1> layout_;
  std::array<char, kMaxBytes> data_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_PLAIN_PACKER_H_
