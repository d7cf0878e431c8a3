// Families, changes of schema, and key formats.

#include <map>
#include <string>
#include <variant>

#include "python/native/bindings.h"
#include "python/native/values.h"
#include "widetable/key_format.h"

namespace widetable::python {
namespace {

Family MakeFamily(std::string name, std::optional<int> max_versions, std::optional<Micros> max_age,
                  std::uint8_t aggregation) {
  std::vector<GcRule> rules;
  if (max_age) rules.push_back(GcRule::MaxAge(std::chrono::microseconds(*max_age)));
  if (max_versions) rules.push_back(GcRule::MaxVersions(*max_versions));
  return {std::move(name),
          rules.size() > 1 ? GcRule::Union(rules)
          : rules.empty()  ? GcRule::Never()
                           : rules[0],
          static_cast<Aggregation>(aggregation)};
}

ColumnType MakeColumnType(std::string family, std::optional<std::string> qualifier,
                          std::string_view name) {
  const std::optional<ValueType> type = ValueTypeNamed(name);
  if (!type) {
    Raise(absl::InvalidArgumentError('"' + std::string(name) +
                                     "\" is not a type; the types are bytes, text, int64, double, "
                                     "time, floats and number"));
  }
  return {std::move(family), std::move(qualifier), *type};
}

// The values are bytes, or integers that stand for a time where the field is one.
py::bytes BuildKey(const KeyFormat& format, const py::list& values) {
  KeyValues named;
  for (std::size_t i = 0; const KeyFormat::Field& field : format.fields()) {
    const py::object value = values[i++];
    if (field.type == KeyFormat::Type::kText) named[field.name] = value.cast<std::string>();
    if (field.type == KeyFormat::Type::kInt) named[field.name] = value.cast<std::int64_t>();
    if (field.type == KeyFormat::Type::kTime) named[field.name] = TimeOf(value.cast<Micros>());
  }
  return BytesOf(Check(format.Build(named)));
}

py::dict ParseKey(const KeyFormat& format, std::string_view key) {
  const KeyValues values = Check(format.Parse(key));
  py::dict fields;
  for (const KeyFormat::Field& field : format.fields()) {
    const KeyValue& value = values.at(field.name);
    const py::str name = NameToStr(field.name);
    if (const auto* text = std::get_if<std::string>(&value)) fields[name] = NameToStr(*text);
    if (const auto* number = std::get_if<std::int64_t>(&value)) fields[name] = *number;
    if (const auto* time = std::get_if<Timestamp>(&value)) fields[name] = DatetimeOf(*time);
  }
  return fields;
}

}  // namespace

void BindSchema(py::module_& module) {
  py::class_<Family>(module, "Family").def(py::init(&MakeFamily));
  py::class_<ColumnType>(module, "ColumnType").def(py::init(&MakeColumnType));

  py::class_<SchemaChange>(module, "SchemaChange")
      .def_static("add_family",
                  [](const Family& family) { return SchemaChange().AddFamily(family); })
      .def_static("drop_family",
                  [](std::string_view family) { return SchemaChange().DropFamily(family); })
      .def_static(
          "set_gc",
          [](const Family& family) { return SchemaChange().SetGcRule(family.name, family.gc); })
      .def_static("set_type", [](const ColumnType& type) { return SchemaChange().SetType(type); })
      .def_static("set_change_stream", [](std::optional<Micros> retention) {
        if (!retention) return SchemaChange().SetChangeStream(std::nullopt);
        return SchemaChange().SetChangeStream(ChangeStream{std::chrono::microseconds(*retention)});
      });

  py::class_<KeyFormat>(module, "KeyFormat")
      .def(py::init([](std::string_view text) { return Check(KeyFormat::Compile(text)); }))
      .def("fields",
           [](const KeyFormat& format) {
             constexpr const char* kTypes[] = {"text", "int64", "time"};
             py::dict fields;
             for (const KeyFormat::Field& field : format.fields())
               fields[NameToStr(field.name)] = kTypes[static_cast<int>(field.type)];
             return fields;
           })
      .def("build", BuildKey)
      .def("parse", ParseKey);
}

}  // namespace widetable::python
