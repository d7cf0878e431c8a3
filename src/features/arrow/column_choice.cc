#include "features/arrow/column_choice.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "common/base/status.h"
#include "common/model/value_type.h"
#include "features/arrow/record_keys.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

std::string FullColumnName(const ColumnName& column) {
  return column.family + ':' + column.qualifier;
}

class ColumnChooser {
 public:
  ColumnChooser(const Table& table, const TableSchema& schema, const ColumnRequest& request)
      : table_(table), schema_(schema), request_(request) {
    for (const ColumnType& type : schema.types) {
      if (type.qualifier) Learn(type.family, *type.qualifier);
    }
  }

  absl::StatusOr<ColumnChoice> Choose() && {
    if (schema_.key_format) {
      WT_ASSIGN_OR_RETURN(choice_.key_format, KeyTemplate::Parse(*schema_.key_format));
    }
    if (request_.names) {
      for (const std::string& name : *request_.names) WT_RETURN_IF_ERROR(AddNamed(name));
    } else {
      WT_RETURN_IF_ERROR(AddAll());
    }
    std::set<std::string_view> names;
    if (request_.beside) names.insert(request_.beside->begin(), request_.beside->end());
    for (ChosenColumn& chosen : choice_.columns) {
      if (chosen.column && request_.beside && std::ranges::count(*request_.beside, chosen.name) > 0)
        chosen.name = FullColumnName(*chosen.column);
      if (!names.insert(chosen.name).second)
        return InvalidArgument("the result would have two columns named %s", Quote(chosen.name));
      if (!Fits(ValueType::kText, chosen.name) || chosen.name.find('\0') != std::string::npos)
        return InvalidArgument("Arrow cannot name a column %s; scan the cells", Quote(chosen.name));
    }
    if (names.empty()) return InvalidArgument("the list of columns is empty");
    return std::move(choice_);
  }

 private:
  // Whether the column is new.
  bool Learn(std::string_view family, std::string_view qualifier) {
    auto found = families_.find(qualifier);
    if (found == families_.end()) found = families_.try_emplace(std::string(qualifier)).first;
    return !found->second.contains(family) && found->second.emplace(family).second;
  }

  // Looks for columns without a type. If the first rows have none, that is taken to hold for all
  // unless `thorough`, which saves a typed table a second pass.
  absl::Status Survey(bool thorough) {
    constexpr std::size_t kSampleRows = 200;
    if (std::exchange(surveyed_, true)) return absl::OkStatus();
    ScanOptions scan = request_.scan;
    // An ingest of keys alone leaves a null under the empty qualifier, which is no column.
    const Filter names =
        Filter::Interleave({Filter::Chain({Filter::QualifierRegex("\\C+"), Filter::StripValue()}),
                            Filter::QualifierRegex("")});
    scan.filter = Filter::Chain({scan.filter, Filter::Latest(1), names});
    scan.piece_bytes = std::size_t{1} << 20;
    std::size_t rows = 0;
    std::size_t found = 0;
    for (const absl::StatusOr<Row>& row : table_.ReadRows(request_.rows, scan)) {
      if (!row.ok()) return row.status();
      for (const Cell& cell : row->cells()) {
        if (!cell.is_null() && Learn(cell.family(), cell.qualifier())) ++found;
      }
      if (found > kMaxColumnTypes) {
        return InvalidArgument(
            "the rows have over %d columns; name some as \"family:qualifier\", or scan the cells",
            kMaxColumnTypes);
      }
      if (!thorough && found == 0 && ++rows == kSampleRows) break;
    }
    return absl::OkStatus();
  }

  std::optional<std::size_t> FindField(std::string_view name) const {
    return choice_.key_format ? choice_.key_format->FindField(name) : std::nullopt;
  }

  void AddColumn(std::string name, ColumnName column) {
    const ValueType type = schema_.TypeOf(column.family, column.qualifier);
    choice_.columns.push_back({.name = std::move(name), .type = type, .column = std::move(column)});
  }

  // The column that has all of a time which the key rounds down.
  std::optional<ColumnName> ExactCopyOf(std::size_t field) const {
    const std::string& name = choice_.key_format->fields[field].name;
    const auto found = families_.find(name);
    if (KeyHoldsExactly(*choice_.key_format, field) || found == families_.end())
      return std::nullopt;
    for (const std::string& family : found->second) {
      if (schema_.TypeOf(family, name) == ValueType::kTime) return ColumnName{family, name};
    }
    return std::nullopt;
  }

  void AddField(std::size_t field) {
    const KeyFormat::Field& described = choice_.key_format->fields[field];
    choice_.columns.push_back(
        {described.name, ValueTypeOf(described.type), field, ExactCopyOf(field)});
  }

  absl::Status AddNamed(const std::string& name) {
    if (const std::optional<std::size_t> field = FindField(name)) {
      AddField(*field);
    } else if (name == kWholeKeyColumn) {
      choice_.columns.push_back({.name = name});
    } else if (std::optional<ColumnName> column = SplitColumnName(schema_, name)) {
      AddColumn(name, *std::move(column));
    } else {
      if (!families_.contains(name)) WT_RETURN_IF_ERROR(Survey(/*thorough=*/true));
      const auto found = families_.find(name);
      if (found == families_.end())
        return NotFound("table %s has no column %s", Quote(table_.name()), Quote(name));
      if (found->second.size() > 1) {
        return InvalidArgument("several families have a column %s; name it as %s", Quote(name),
                               Quote(FullColumnName({*found->second.begin(), name})));
      }
      AddColumn(name, {*found->second.begin(), name});
    }
    return absl::OkStatus();
  }

  absl::Status AddAll() {
    WT_RETURN_IF_ERROR(Survey(/*thorough=*/false));
    if (!request_.beside && !choice_.key_format)
      choice_.columns.push_back({.name = std::string(kWholeKeyColumn)});
    if (!request_.beside && choice_.key_format) {
      for (std::size_t field = 0; field < choice_.key_format->fields.size(); ++field)
        AddField(field);
    }
    choice_.all = true;
    std::vector<ColumnName> known;
    for (const auto& [qualifier, families] : families_) {
      for (const std::string& family : families) known.push_back({family, qualifier});
    }
    std::ranges::sort(known);
    for (const ColumnName& column : known) {
      const std::optional<std::size_t> field = FindField(column.qualifier);
      if (field && !request_.beside && ExactCopyOf(*field) == column) continue;
      const bool plain = !field && !column.qualifier.empty() &&
                         column.qualifier != kWholeKeyColumn &&
                         column.qualifier.find(':') == std::string::npos &&
                         families_[column.qualifier].size() == 1;
      AddColumn(plain ? column.qualifier : FullColumnName(column), column);
    }
    return absl::OkStatus();
  }

  const Table& table_;
  const TableSchema& schema_;
  const ColumnRequest& request_;
  // For each qualifier, the families that are known to have it.
  std::map<std::string, std::set<std::string, std::less<>>, std::less<>> families_;
  bool surveyed_ = false;
  ColumnChoice choice_;
};

}  // namespace

absl::StatusOr<ColumnChoice> ChooseColumns(const Table& table, const TableSchema& schema,
                                           const ColumnRequest& request) {
  return ColumnChooser(table, schema, request).Choose();
}

std::optional<ColumnName> SplitColumnName(const TableSchema& schema, std::string_view name) {
  const std::size_t colon = name.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  ColumnName column = {std::string(name.substr(0, colon)), std::string(name.substr(colon + 1))};
  if (schema.FindFamily(column.family) == nullptr) return std::nullopt;
  return column;
}

}  // namespace widetable::internal
