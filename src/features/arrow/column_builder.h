// Collects values into one Arrow array.
#ifndef WIDETABLE_FEATURES_ARROW_COLUMN_BUILDER_H_
#define WIDETABLE_FEATURES_ARROW_COLUMN_BUILDER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "features/arrow/nodes.h"
#include "widetable/schema.h"

namespace widetable::internal {

class ColumnBuilder {
 public:
  ColumnBuilder(std::string name, ValueType type);

  const std::string& name() const { return name_; }
  ValueType type() const { return type_; }
  OwnedSchema Field() const;

  void AddNull();
  // For an int64 or a time.
  void AddInteger(std::int64_t number) {
    buffers_.numbers.push_back(number);
    ++length_;
  }
  // Adds a value from its stored bytes. False, and nothing is added, if they do not fit the type.
  [[nodiscard]] bool AddStored(std::string_view bytes);
  // For bytes, text or floats that are known to fit.
  void AddBytes(std::string_view bytes);

  // Returns the values so far, and starts again.
  OwnedArray Finish();

 private:
  struct Buffers {
    // Covers the values up to the last null. Finish adds the rest.
    std::vector<std::uint8_t> validity = {};
    std::vector<std::int64_t> numbers = {};
    std::vector<std::int32_t> offsets = {0};
    std::vector<char> bytes = {};
  };

  bool has_offsets() const {
    return type_ == ValueType::kBytes || type_ == ValueType::kText || type_ == ValueType::kFloats;
  }

  std::string name_;
  ValueType type_;
  Buffers buffers_;
  std::int64_t length_ = 0;
  std::int64_t nulls_ = 0;
};

std::vector<OwnedSchema> FieldsOf(const std::vector<ColumnBuilder>& columns);
std::vector<OwnedArray> FinishAll(std::vector<ColumnBuilder>& columns);

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_ARROW_COLUMN_BUILDER_H_
