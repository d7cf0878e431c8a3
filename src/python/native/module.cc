#include "python/native/bindings.h"

PYBIND11_MODULE(_native, module) {  // NOLINT: the macro's names are not ours.
  namespace python = widetable::python;
  python::InitializeRuntime();
  module.attr("version") = WIDETABLE_VERSION;
  python::BindFilter(module);
  python::BindRow(module);
  python::BindSchema(module);
  python::BindChanges(module);
  python::BindTable(module);
  python::BindDatabase(module);
}
