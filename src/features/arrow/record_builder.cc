#include "features/arrow/record_builder.h"

#include <algorithm>
#include <set>
#include <utility>
#include <variant>

#include "common/base/status.h"
#include "common/key_templates/key_coding.h"
#include "common/model/entry.h"
#include "features/arrow/batch_source.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

// Of the cell that only shows that a row exists.
constexpr std::string_view kPresenceLabel = "arrow-row";

int CompareToColumn(const ColumnName& name, std::string_view family, std::string_view qualifier) {
  const int order = CompareNames(name.family, family);
  return order != 0 ? order : CompareNames(name.qualifier, qualifier);
}

}  // namespace

RecordBuilder::RecordBuilder(ColumnChoice choice) : choice_(std::move(choice)) {
  std::set<ColumnName> names;
  for (const ChosenColumn& chosen : choice_.columns) {
    builders_.emplace_back(chosen.name, chosen.type);
    if (chosen.column) names.insert(*chosen.column);
    if (chosen.field) fields_.resize(choice_.key_format->fields.size());
  }
  for (const ColumnName& name : names) sources_.push_back({name});
  for (const ChosenColumn& chosen : choice_.columns) {
    const auto& column = chosen.column;
    source_of_.push_back(column ? FindSource(column->family, column->qualifier) - sources_.data()
                                : 0);
  }
}

std::optional<Filter> RecordBuilder::ChosenColumnsFilter() const {
  if (choice_.all) return std::nullopt;
  std::vector<ColumnName> names;
  std::size_t bytes = 0;
  for (const Source& source : sources_) {
    names.push_back(source.name);
    bytes += source.name.family.size() + source.name.qualifier.size() + 2;
  }
  // The rest of the limit is for the caller's filter. Reading every column is only slower.
  if (bytes > kMaxFilterBytes / 2) return std::nullopt;
  return Filter::Columns(std::move(names));
}

Filter RecordBuilder::NeededCells() const { return ChosenColumnsFilter().value_or(Filter()); }

Filter RecordBuilder::NeededCellsOfEveryRow() const {
  const std::optional<Filter> columns = ChosenColumnsFilter();
  if (!columns) return Filter::Latest(1);
  return Filter::Interleave({Filter::Chain({*columns, Filter::Latest(1)}),
                             Filter::Chain({Filter::CellsPerRowLimit(1), Filter::StripValue(),
                                            Filter::Label(kPresenceLabel)})});
}

RecordBuilder::Source* RecordBuilder::FindSource(std::string_view family,
                                                 std::string_view qualifier) {
  const auto found = std::ranges::partition_point(sources_, [&](const Source& source) {
    return CompareToColumn(source.name, family, qualifier) < 0;
  });
  const bool has = found != sources_.end() && CompareToColumn(found->name, family, qualifier) == 0;
  return has ? &*found : nullptr;
}

absl::Status RecordBuilder::FindCells(const Row& row) {
  for (Source& source : sources_) source.cell = nullptr;
  Source* expected = sources_.data();
  const Source* const end = expected + sources_.size();
  for (const Cell& cell : row.cells()) {
    if (cell.label() == kPresenceLabel) continue;
    const std::string_view qualifier = cell.qualifier();
    Source* source =
        expected != end && CompareToColumn(expected->name, cell.family(), qualifier) == 0
            ? expected
            : FindSource(cell.family(), qualifier);
    if (source != nullptr) {
      if (source->cell == nullptr) source->cell = &cell;
      expected = source + 1;
    } else if (choice_.all && !cell.is_null()) {
      return FailedPrecondition(
          "column %s, row %s: it has no type, and the table's first rows lack it; give it a type, "
          "or name the columns to read",
          Quote(Sprintf("%s:%s", cell.family(), qualifier)), Quote(row.key()));
    }
  }
  return absl::OkStatus();
}

bool RecordBuilder::AddField(const KeyValue& value, ColumnBuilder& builder) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    bytes_ += text->size();
    return builder.AddStored(*text);
  }
  const auto* time = std::get_if<Timestamp>(&value);
  builder.AddInteger(time != nullptr ? time->time_since_epoch().count()
                                     : std::get<std::int64_t>(value));
  return true;
}

absl::Status RecordBuilder::Add(const Row& row) {
  WT_RETURN_IF_ERROR(FindCells(row));
  if (!fields_.empty() && !row.empty() && !ReadKey(*choice_.key_format, row.key(), fields_)) {
    return InvalidArgument("row %s: the key is not of the format %s; read \"_key\", not its fields",
                           Quote(row.key()), QuotePath(choice_.key_format->source));
  }
  for (std::size_t i = 0; i < builders_.size(); ++i) {
    const ChosenColumn& chosen = choice_.columns[i];
    ColumnBuilder& builder = builders_[i];
    const Source* source = chosen.column ? &sources_[source_of_[i]] : nullptr;
    if (source != nullptr && source->cell != nullptr && !source->cell->is_null()) {
      const std::string_view value = source->cell->value();
      bytes_ += value.size();
      if (builder.AddStored(value)) continue;
      return InvalidArgument("column %s, row %s: %s does not fit the type %s", Quote(chosen.name),
                             Quote(row.key()), Quote(value),
                             chosen.type == ValueType::kNumber ? "double" : NameOf(chosen.type));
    }
    if (row.empty() || (chosen.column && !chosen.field)) {
      builder.AddNull();
    } else if (!chosen.field) {
      bytes_ += row.key().size();
      builder.AddBytes(row.key());
    } else if (!AddField(fields_[*chosen.field], builder)) {
      return InvalidArgument("column %s, row %s: the field is not UTF-8; read \"_key\" instead",
                             Quote(chosen.name), Quote(row.key()));
    }
  }
  ++records_;
  bytes_ += builders_.size() * sizeof(std::int64_t);
  return absl::OkStatus();
}

bool RecordBuilder::full() const {
  return records_ >= kArrowBatchRecords || bytes_ >= kArrowBatchBytes;
}

std::vector<OwnedArray> RecordBuilder::Finish() {
  records_ = 0;
  bytes_ = 0;
  return FinishAll(builders_);
}

}  // namespace widetable::internal
