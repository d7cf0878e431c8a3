// Rows as text, so that a test states a whole answer in a line and a failure shows it.
//
// A cell is "family:qualifier@microseconds=value", then "[label]" if it has one. Bytes that are not
// printable are escaped as in C. An error is "error: " and its status, which equals no answer.
#ifndef WIDETABLE_TESTS_SUPPORT_ROW_TEXT_H_
#define WIDETABLE_TESTS_SUPPORT_ROW_TEXT_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/timestamp.h"

namespace widetable::test {

std::string Escape(std::string_view bytes);

std::string CellText(std::string_view family, std::string_view qualifier, Timestamp timestamp,
                     std::string_view value, std::string_view label = {});

// "f:a@2=new f:a@1=old", or "" for an empty row.
std::string CellsText(const absl::StatusOr<Row>& row);

// "r1{f:a@1=x} r2{f:a@1=y f:b@1=z}"
std::string RowsText(RowReader rows);

// "r1 r2"
std::string KeysText(RowReader rows);

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_ROW_TEXT_H_
