#include "python/native/values.h"

#include <datetime.h>

#include <string>

#include "widetable/encoding.h"

namespace widetable::python {

py::object DatetimeOf(Timestamp time) {
  namespace chrono = std::chrono;
  constexpr chrono::sys_days kFirst = chrono::year(1) / 1 / 1;
  constexpr chrono::sys_days kEnd = chrono::year(10'000) / 1 / 1;
  if (time < kFirst || time >= kEnd) {
    Raise(absl::OutOfRangeError("a datetime cannot hold the time " +
                                std::to_string(MicrosOf(time)) + " (microseconds since 1970)"));
  }
  if (PyDateTimeAPI == nullptr) PyDateTime_IMPORT;
  if (PyDateTimeAPI == nullptr) throw py::error_already_set();
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss clock(time - midnight);
  PyObject* const result = PyDateTimeAPI->DateTime_FromDateAndTime(
      static_cast<int>(date.year()), static_cast<int>(static_cast<unsigned>(date.month())),
      static_cast<int>(static_cast<unsigned>(date.day())), static_cast<int>(clock.hours().count()),
      static_cast<int>(clock.minutes().count()), static_cast<int>(clock.seconds().count()),
      static_cast<int>(clock.subseconds().count()), PyDateTime_TimeZone_UTC,
      PyDateTimeAPI->DateTimeType);
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

py::object ValueOf(const TableSchema& schema, std::string_view family, std::string_view qualifier,
                   std::string_view bytes) {
  if (bytes == kNullValue) return py::none();
  const ValueType type = schema.TypeOf(family, qualifier);
  switch (Fits(type, bytes) ? type : ValueType::kBytes) {
    case ValueType::kText:
      return NameToStr(bytes);
    case ValueType::kInt64:
      return py::int_(*DecodeInt64(bytes));
    case ValueType::kDouble:
      return py::float_(*DecodeDouble(bytes));
    case ValueType::kTime:
      return DatetimeOf(*DecodeTime(bytes));
    case ValueType::kFloats:
      return py::cast(*DecodeFloats(bytes));
    case ValueType::kNumber: {
      const py::object text = NameToStr(bytes);
      if (bytes.find_first_of(".eE") == std::string_view::npos) return py::int_(text);
      return py::float_(text);
    }
    default:
      return BytesOf(bytes);
  }
}

py::str ColumnStr(std::string_view family, std::string_view qualifier) {
  return NameToStr(std::string(family).append(":").append(qualifier));
}

}  // namespace widetable::python
