// From stored bytes to Python's values.
#ifndef WIDETABLE_PYTHON_NATIVE_VALUES_H_
#define WIDETABLE_PYTHON_NATIVE_VALUES_H_

#include <string_view>

#include "python/native/runtime.h"
#include "widetable/schema.h"

namespace widetable::python {

// A datetime in UTC.
py::object DatetimeOf(Timestamp time);

// A value in its column's type. One that does not fit the type comes back as bytes.
py::object ValueOf(const TableSchema& schema, std::string_view family, std::string_view qualifier,
                   std::string_view bytes);

// "family:qualifier".
py::str ColumnStr(std::string_view family, std::string_view qualifier);

}  // namespace widetable::python

#endif  // WIDETABLE_PYTHON_NATIVE_VALUES_H_
