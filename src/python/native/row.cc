// Row is the one class that users get unwrapped, because a point read has no time for a wrapper.

#include <algorithm>
#include <span>
#include <string>

#include "python/native/bindings.h"
#include "python/native/handles.h"
#include "python/native/values.h"

namespace widetable::python {
namespace {

const Cell* FindUnlessNull(const Row& row, std::string_view family, std::string_view qualifier) {
  const std::span<const Cell> versions = row.Versions(family, qualifier);
  return versions.empty() || versions.front().is_null() ? nullptr : versions.data();
}

// `name` is "family:qualifier", or a qualifier that only one of the row's families has.
const Cell* FindNamedCell(const TypedRow& self, std::string_view name) {
  const std::size_t colon = name.find(':');
  if (colon != std::string_view::npos && self.schema->FindFamily(name.substr(0, colon)) != nullptr)
    return FindUnlessNull(self.row, name.substr(0, colon), name.substr(colon + 1));
  const Cell* found = nullptr;
  for (const Family& family : self.schema->families) {
    const Cell* cell = FindUnlessNull(self.row, family.name, name);
    if (cell != nullptr && found != nullptr) {
      Raise(absl::InvalidArgumentError("several families have this column; name it as \"" +
                                       family.name + ':' + std::string(name) + '"'));
    }
    if (cell != nullptr) found = cell;
  }
  return found;
}

py::object CellValue(const TypedRow& self, const Cell& cell) {
  return ValueOf(*self.schema, cell.family(), cell.qualifier(), cell.value());
}

py::dict RowToDict(const TypedRow& self) {
  py::dict values;
  for (const Cell& cell : self.row.cells()) {
    if (FindUnlessNull(self.row, cell.family(), cell.qualifier()) == &cell)
      values[ColumnStr(cell.family(), cell.qualifier())] = CellValue(self, cell);
  }
  return values;
}

py::list RowCells(const TypedRow& self) {
  const py::object cell_type = py::module_::import("widetable._values").attr("Cell");
  py::list cells;
  for (const Cell& cell : self.row.cells()) {
    cells.append(cell_type(ColumnStr(cell.family(), cell.qualifier()), DatetimeOf(cell.timestamp()),
                           CellValue(self, cell)));
  }
  return cells;
}

}  // namespace

void BindRow(py::module_& module) {
  module.attr("NULL_VALUE") = BytesOf(kNullValue);
  py::class_<TypedRow> row(module, "Row", R"(A row that was read. It outlives its database.

row["m:dest"] is a column's newest value, in the column's type. The family may be left out if only
one of the row's has that qualifier.)");
  row.attr("__module__") = "widetable";
  row.def_property_readonly(
         "key", [](const TypedRow& self) { return BytesOf(self.row.key()); }, "The row's key.")
      .def("__getitem__",
           [](const TypedRow& self, std::string_view column) {
             const Cell* cell = FindNamedCell(self, column);
             if (cell != nullptr) return CellValue(self, *cell);
             PyErr_SetObject(PyExc_KeyError, NameToStr(column).ptr());
             throw py::error_already_set();
           })
      .def("__contains__",
           [](const TypedRow& self, std::string_view column) {
             return FindNamedCell(self, column) != nullptr;
           })
      .def(
          "get",
          [](const TypedRow& self, std::string_view column, const py::object& fallback) {
            const Cell* cell = FindNamedCell(self, column);
            return cell != nullptr ? CellValue(self, *cell) : fallback;
          },
          py::arg("column"), py::arg("default") = py::none(),
          "The column's newest value, or `default` if it has none or is null.")
      .def("to_dict", RowToDict, "The newest value of each column, by \"family:qualifier\".")
      .def("cells", RowCells,
           "Every version, by column and then newest first. A null has the value None.")
      .def("__iter__", [](const TypedRow& self) { return py::iter(RowToDict(self)); })
      .def("__repr__", [](const TypedRow& self) {
        return py::str("Row({!r}, {!r})").format(BytesOf(self.row.key()), RowToDict(self));
      });
}

}  // namespace widetable::python
