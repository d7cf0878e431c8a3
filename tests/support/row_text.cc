#include "support/row_text.h"

#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace widetable::test {
namespace {

std::string ErrorText(const absl::Status& status) { return "error: " + status.ToString(); }

}  // namespace

std::string Escape(std::string_view bytes) {
  return absl::CHexEscape({bytes.data(), bytes.size()});
}

std::string CellText(std::string_view family, std::string_view qualifier, Timestamp timestamp,
                     std::string_view value, std::string_view label) {
  std::string text = absl::StrFormat("%s:%s@%d=%s", family, Escape(qualifier),
                                     timestamp.time_since_epoch().count(), Escape(value));
  if (!label.empty()) absl::StrAppendFormat(&text, "[%s]", label);
  return text;
}

std::string CellsText(const absl::StatusOr<Row>& row) {
  if (!row.ok()) return ErrorText(row.status());
  return absl::StrJoin(row->cells(), " ", [](std::string* text, const Cell& cell) {
    *text +=
        CellText(cell.family(), cell.qualifier(), cell.timestamp(), cell.value(), cell.label());
  });
}

std::string RowsText(RowReader rows) {
  std::vector<std::string> texts;
  for (const absl::StatusOr<Row>& row : rows) {
    texts.push_back(row.ok() ? Escape(row->key()) + "{" + CellsText(row) + "}"
                             : ErrorText(row.status()));
  }
  return absl::StrJoin(texts, " ");
}

std::string KeysText(RowReader rows) {
  std::vector<std::string> texts;
  for (const absl::StatusOr<Row>& row : rows) {
    texts.push_back(row.ok() ? Escape(row->key()) : ErrorText(row.status()));
  }
  return absl::StrJoin(texts, " ");
}

}  // namespace widetable::test
