#include "tools/cli/selection.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/cli/arguments.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/table_text.h"
#include "widetable/byte_range.h"
#include "widetable/filter.h"
#include "widetable/key_format.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/row_set.h"

namespace widetable::cli {
namespace {

std::optional<RowRange> Intersect(const RowRange& a, const RowRange& b) {
  const std::string_view start = std::max(a.start(), b.start());
  const std::optional<std::string_view> end =
      a.end() && b.end() ? std::min(a.end(), b.end()) : std::max(a.end(), b.end());
  if (!end) return RowRange::StartingAt(start);
  if (start >= *end) return std::nullopt;
  return RowRange::RightOpen(start, *end);
}

// An interleave would return a cell twice if it were named twice.
Filter AnyOf(const std::vector<ColumnArgument>& columns) {
  std::set<std::pair<std::string, std::optional<std::string>>> distinct;
  for (const ColumnArgument& column : columns) distinct.emplace(column.family, column.qualifier);
  std::vector<Filter> filters;
  for (const auto& [family, qualifier] : distinct) {
    if (!qualifier) {
      filters.push_back(Filter::Family(family));
    } else if (!distinct.contains({family, std::nullopt})) {
      filters.push_back(Filter::Column(family, *qualifier));
    }
  }
  return filters.size() == 1 ? filters.front() : Filter::Interleave(std::move(filters));
}

}  // namespace

void RowSelection::Declare(Syntax& syntax) {
  syntax.Option("--prefix", "BYTES", "Rows whose key begins with this", prefix_, AsBytes);
  syntax.Option("--start", "KEY", "Rows from this key on", start_, AsBytes);
  syntax.Option("--end", "KEY", "Rows before this key", end_, AsBytes);
  syntax.Option("--key", "TEMPLATE", "For --where, instead of the table's key format", format_,
                KeyFormat::Compile);
  syntax.List("--where", "FIELD=VALUE", "Rows with this value in a leading field of the key",
              fields_, AsWord);
}

absl::StatusOr<RowSet> RowSelection::Rows(Target& target, std::string_view table,
                                          Target::Mode mode) const {
  if (start_ && end_ && *start_ >= *end_) return BadUsage("--start must come before --end");
  const RowRange limits[] = {RowRange::Prefix(prefix_.value_or("")),
                             RowRange::StartingAt(start_.value_or("")),
                             end_ ? RowRange::Before(*end_) : RowRange::All()};
  if (format_ && fields_.empty()) return BadUsage("--key and --where go together");
  RowSet candidates(RowRange::All());
  if (format_) {
    WT_CLI_ASSIGN(candidates, RowsWithFields(*format_));
  } else if (!fields_.empty()) {
    WT_CLI_ASSIGN(const Table opened, target.OpenTable(table, mode));
    WT_CLI_ASSIGN(const TableText text, TableText::Of(opened));
    if (!text.key_format())
      return BadUsage("the table has no key format, so --key and --where go together");
    WT_CLI_ASSIGN(candidates, RowsWithFields(*text.key_format()));
  }
  RowSet rows;
  for (std::optional<RowRange> range : candidates.ranges()) {
    for (const RowRange& limit : limits) {
      if (range) range = Intersect(*range, limit);
    }
    if (range) rows.AddRange(*range);
  }
  return rows;
}

absl::StatusOr<RowSet> RowSelection::RowsWithFields(const KeyFormat& format) const {
  KeyValues values;
  for (const std::string_view text : fields_) {
    const std::size_t equals = text.find('=');
    const auto field =
        std::ranges::find(format.fields(), text.substr(0, equals), &KeyFormat::Field::name);
    if (equals == std::string_view::npos || field == format.fields().end()) {
      return BadUsage("--where: %s is not FIELD=VALUE for a field of %s", InQuotes(text),
                      InQuotes(format.text()));
    }
    if (values.contains(field->name))
      return BadUsage("--where names %s twice", InQuotes(field->name));
    WT_CLI_ASSIGN(values[field->name], ParseKeyValue(field->type, text.substr(equals + 1)));
  }
  return format.Ranges({.leading = std::move(values)});
}

void CellSelection::Declare(Syntax& syntax) {
  syntax.List("--columns", "F:Q,F,...", "These columns, and whole families", columns_, AsColumns);
  syntax.Option("--since", "TIME", "Cells from this time on, or at most this old, as in 1h",
                times_.start, AsStartTime);
  syntax.Option("--before", "TIME", "Cells from before this time", times_.end, AsEndTime);
  syntax.Option("--versions", "N", "The newest N of those in each column", versions_, AsPositive);
  syntax.Option("--value-regex", "RE2", "Those of them whose whole value matches", value_pattern_,
                AsText);
}

void CellSelection::DeclareKeyPattern(Syntax& syntax) {
  syntax.Option("--regex", "RE2", "Rows whose whole key matches", key_pattern_, AsText);
}

Filter CellSelection::ToFilter() const {
  std::vector<Filter> filters;
  if (key_pattern_) filters.push_back(Filter::RowKeyRegex(*key_pattern_));
  if (!columns_.empty()) filters.push_back(AnyOf(columns_));
  if (times_.start || times_.end) filters.push_back(Filter::TimestampRange(times_));
  if (versions_) filters.push_back(Filter::Latest(*versions_));
  if (value_pattern_) filters.push_back(Filter::ValueRegex(*value_pattern_));
  return filters.empty() ? Filter() : Filter::Chain(std::move(filters));
}

Filter KeysOnly(Filter filter) {
  return Filter::Chain({std::move(filter), Filter::CellsPerRowLimit(1), Filter::StripValue()});
}

absl::StatusOr<std::uint64_t> CountRows(RowReader& rows) {
  std::uint64_t count = 0;
  for (const absl::StatusOr<Row>& row : rows) {
    WT_CLI_CHECK(row.status());
    ++count;
  }
  return count;
}

}  // namespace widetable::cli
