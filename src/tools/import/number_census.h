#ifndef WIDETABLE_TOOLS_IMPORT_NUMBER_CENSUS_H_
#define WIDETABLE_TOOLS_IMPORT_NUMBER_CENSUS_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tools/import/record.h"
#include "widetable/filter.h"
#include "widetable/schema.h"

namespace widetable::internal {

// Finds the columns that hold only numbers, for ImportReport::types.
class NumberCensus {
 public:
  NumberCensus() = default;
  NumberCensus(const NumberCensus&) = delete;
  NumberCensus& operator=(const NumberCensus&) = delete;

  // `default_family` is that of the cells that name none, and the same in every call.
  void Add(const Record& record, std::string_view default_family);

  std::vector<ColumnType> Types() const;

 private:
  struct Column {
    bool Has(const RecordCell& cell) const {
      return (cell.family ? *cell.family == name.family : in_default_family) &&
             cell.qualifier == name.qualifier;
    }

    ColumnName name = {};
    bool in_default_family = false;
    bool numeric = true;
    // The column that last came after this one. Lines are alike, so it saves nearly every look-up.
    Column* next = nullptr;
  };

  // Null if the column is new, and there is no room for it.
  Column* FindOrAdd(std::string_view family, std::string_view qualifier);

  // By "family:qualifier".
  std::unordered_map<std::string, Column> columns_;
  std::size_t bytes_ = 0;
  Column line_start_;
  std::string sought_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_NUMBER_CENSUS_H_
