#include "python/native/capsules.h"

#include <cerrno>
#include <exception>
#include <string>

namespace widetable::python {
namespace {

constexpr char kStreamCapsuleName[] = "arrow_array_stream";

class GuardedStream {
 public:
  GuardedStream(ArrowStream inner, std::optional<std::stop_source> stop)
      : inner_(std::move(inner)), stop_(std::move(stop)) {}

  static GuardedStream& Of(ArrowArrayStream* stream) {
    return *static_cast<GuardedStream*>(stream->private_data);
  }

  static int GetSchema(ArrowArrayStream* stream, ArrowSchema* out) {
    GuardedStream& self = Of(stream);
    return self.Guard([&] { return self.inner()->get_schema(self.inner(), out); });
  }

  static int GetNext(ArrowArrayStream* stream, ArrowArray* out) {
    GuardedStream& self = Of(stream);
    return self.Guard([&] { return self.Next(out); });
  }

  static const char* GetLastError(ArrowArrayStream* stream) {
    GuardedStream& self = Of(stream);
    return self.failure_.empty() ? self.inner()->get_last_error(self.inner())
                                 : self.failure_.c_str();
  }

  static void Release(ArrowArrayStream* stream) {
    stream->release = nullptr;
    if (Of(stream).forks_ != ForkCount()) return;
    const std::optional<GilReleased> released = ReleaseGilIfHeld();
    delete &Of(stream);
  }

 private:
  static std::optional<GilReleased> ReleaseGilIfHeld() {
    if (Py_IsInitialized() == 0 || PyGILState_Check() == 0) return std::nullopt;
    return std::optional<GilReleased>(std::in_place);
  }

  ArrowArrayStream* inner() { return inner_.get(); }

  template <class Work>
  int Guard(const Work& work) {
    try {
      if (forks_ != ForkCount()) failure_ = UsedAfterFork().ToString();
      if (!failure_.empty()) return ECANCELED;
      const std::optional<GilReleased> released = ReleaseGilIfHeld();
      return work();
    } catch (const std::exception&) {
      failure_ = "no resources";  // For a thread, or for memory. This is too short to need any.
      return ENOMEM;
    }
  }

  int Next(ArrowArray* out) {
    int error = 0;
    const auto read = [&] { error = inner()->get_next(inner(), out); };
    if (stop_) {
      signals_.RunStoppable(*stop_, read);
    } else {
      read();
    }
    if (!signals_.Poll()) return error;
    if (error == 0 && out->release != nullptr) out->release(out);
    signals_.RaiseLater();
    failure_ = "interrupted";
    return ECANCELED;
  }

  ArrowStream inner_;
  std::optional<std::stop_source> stop_;
  const int forks_ = ForkCount();
  Signals signals_;
  std::string failure_;  // Our own, which is final.
};

}  // namespace

ArrowStream TakeStream(const py::capsule& capsule) {
  void* const stream = PyCapsule_GetPointer(capsule.ptr(), kStreamCapsuleName);
  if (stream == nullptr) throw py::error_already_set();
  return ArrowStream(static_cast<ArrowArrayStream*>(stream));
}

py::capsule ExportStream(ArrowStream stream, std::optional<std::stop_source> stop) {
  auto* const exported = new ArrowArrayStream();
  py::capsule capsule(exported, kStreamCapsuleName, [](PyObject* self) {
    const std::unique_ptr<ArrowArrayStream> owned(
        static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(self, kStreamCapsuleName)));
    if (owned->release != nullptr) owned->release(owned.get());
  });
  *exported = {GuardedStream::GetSchema, GuardedStream::GetNext, GuardedStream::GetLastError,
               GuardedStream::Release, new GuardedStream(std::move(stream), std::move(stop))};
  return capsule;
}

}  // namespace widetable::python
