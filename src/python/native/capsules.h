// Arrow streams in the capsules of Arrow's PyCapsule interface.
#ifndef WIDETABLE_PYTHON_NATIVE_CAPSULES_H_
#define WIDETABLE_PYTHON_NATIVE_CAPSULES_H_

#include <optional>
#include <stop_token>

#include "python/native/runtime.h"
#include "widetable/arrow.h"

namespace widetable::python {

// Takes the stream out of the result of an __arrow_c_stream__.
ArrowStream TakeStream(const py::capsule& capsule);

// Wraps `stream`, so that it runs without the GIL, whether or not its consumer holds that, and so
// that Ctrl-C and fork end it. `stop` ends a batch that is slow to come. Without it, the stream is
// only ever called on the consumer's thread, which matters if Python code feeds it.
py::capsule ExportStream(ArrowStream stream, std::optional<std::stop_source> stop);

}  // namespace widetable::python

#endif  // WIDETABLE_PYTHON_NATIVE_CAPSULES_H_
