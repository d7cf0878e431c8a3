// The parts of the module widetable._native. The package's Python code is its only caller, apart
// from Row, and _native.pyi declares it.
#ifndef WIDETABLE_PYTHON_NATIVE_BINDINGS_H_
#define WIDETABLE_PYTHON_NATIVE_BINDINGS_H_

#include "python/native/runtime.h"

namespace widetable::python {

void BindFilter(py::module_& module);
void BindRow(py::module_& module);
void BindSchema(py::module_& module);
void BindChanges(py::module_& module);
void BindTable(py::module_& module);
void BindDatabase(py::module_& module);

}  // namespace widetable::python

#endif  // WIDETABLE_PYTHON_NATIVE_BINDINGS_H_
