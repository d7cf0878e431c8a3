#ifndef WIDETABLE_TESTS_TOOLS_SQL_SQL_TEXT_H_
#define WIDETABLE_TESTS_TOOLS_SQL_SQL_TEXT_H_

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "support/row_text.h"
#include "support/status_matchers.h"
#include "widetable/sql.h"

namespace widetable::test {

inline std::string ValueText(const sql::Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return absl::StrCat(*integer);
  if (const auto* real = std::get_if<double>(&value)) return absl::StrFormat("%.3f", *real);
  if (const auto* text = std::get_if<std::string>(&value)) return "'" + *text + "'";
  if (const auto* blob = std::get_if<sql::Blob>(&value)) return "x" + Escape(blob->bytes);
  return "NULL";
}

// Such as "1,'a' 2,NULL".
inline std::string Answer(sql::Session& session, std::string_view query,
                          const std::vector<sql::Value>& parameters = {}) {
  std::vector<std::string> lines;
  const sql::Result result = Must(session.Execute(query, parameters));
  lines.reserve(result.rows.size());
  for (const std::vector<sql::Value>& row : result.rows) {
    lines.push_back(absl::StrJoin(
        row, ",", [](std::string* out, const sql::Value& value) { *out += ValueText(value); }));
  }
  return absl::StrJoin(lines, " ");
}

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_TOOLS_SQL_SQL_TEXT_H_
