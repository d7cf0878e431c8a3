#include "widetable/filter.h"

#include <string>
#include <vector>

#include "python/native/bindings.h"
#include "python/native/handles.h"

namespace widetable::python {

void BindFilter(py::module_& module) {
  py::class_<Filter>(module, "Filter")
      .def("check", [](const Filter& filter) { Check(filter.status()); })
      .def_static("family", &Filter::Family)
      .def_static("columns",
                  [](const std::vector<std::pair<std::string, std::string>>& names) {
                    std::vector<ColumnName> columns;
                    columns.reserve(names.size());
                    for (const auto& [family, qualifier] : names)
                      columns.push_back({family, qualifier});
                    return Filter::Columns(std::move(columns));
                  })
      .def_static("column_range",
                  [](std::string_view family, const Bounds& bounds) {
                    return Filter::ColumnRange(family, RangeOf(bounds));
                  })
      .def_static("timestamp_range",
                  [](std::optional<Micros> start, std::optional<Micros> end) {
                    return Filter::TimestampRange({TimeOf(start), TimeOf(end)});
                  })
      .def_static("latest", [](std::int64_t versions) { return Filter::Latest(versions); })
      .def_static("as_of", [](Micros time) { return Filter::AsOf(TimeOf(time)); })
      .def_static("value", &Filter::Value)
      .def_static("value_range",
                  [](const Bounds& bounds) { return Filter::ValueRange(RangeOf(bounds)); })
      .def_static("row_key_regex", &Filter::RowKeyRegex)
      .def_static("qualifier_regex", &Filter::QualifierRegex)
      .def_static("value_regex", &Filter::ValueRegex)
      .def_static("row_sample", &Filter::RowSample)
      .def_static("cells_per_row_limit",
                  [](std::int64_t cells) { return Filter::CellsPerRowLimit(cells); })
      .def_static("cells_per_row_offset",
                  [](std::int64_t cells) { return Filter::CellsPerRowOffset(cells); })
      .def_static("strip_value", &Filter::StripValue)
      .def_static("chain", &Filter::Chain)
      .def_static("interleave", &Filter::Interleave)
      .def_static("condition", &Filter::Condition);
}

}  // namespace widetable::python
