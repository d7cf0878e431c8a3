#include "python/native/runtime.h"

#include <pthread.h>
#include <unistd.h>

#include <future>

#include "widetable/status.h"

namespace widetable::python {
namespace {

constexpr std::chrono::milliseconds kSignalInterval(50);

// After InitializeRuntime these change only in the child of a fork, which has one thread.
int fork_count = 0;
pthread_t main_thread = {};

// Python runs signal handlers only there.
bool OnMainThread() { return pthread_equal(pthread_self(), main_thread) != 0; }

[[noreturn]] void SleepForever() {
  while (true) pause();
}

}  // namespace

void InitializeRuntime() {
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<pthread_t>();
  pthread_atfork(nullptr, nullptr, [] {
    ++fork_count;
    main_thread = pthread_self();
  });
}

py::object ExceptionFor(const absl::Status& status) {
  const std::string_view message(status.message().data(), status.message().size());
  return py::module_::import("widetable._errors")
      .attr("error_for")(static_cast<int>(status.code()), BytesOf(message),
                         IsOutcomeUnknown(status));
}

void Raise(const absl::Status& status) {
  const py::object error = ExceptionFor(status);
  PyErr_SetObject(py::type::handle_of(error).ptr(), error.ptr());
  throw py::error_already_set();
}

GilReleased::~GilReleased() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    SleepForever();
  }
}

GilHeld::GilHeld() {
  try {
    state_ = PyGILState_Ensure();
  } catch (...) {
    SleepForever();
  }
}

int ForkCount() { return fork_count; }

absl::Status UsedAfterFork() {
  return absl::FailedPreconditionError(
      "this was opened before a fork; open the database again in the child, with read_only=True if "
      "the parent still has it open");
}

bool Signals::Poll() {
  if (raised_ != nullptr) return true;
  return std::chrono::steady_clock::now() - last_look_ >= kSignalInterval && PollNow();
}

bool Signals::PollNow() {
  if (raised_ == nullptr && OnMainThread()) {
    const GilHeld gil;
    if (PyErr_CheckSignals() != 0) raised_ = std::make_unique<py::error_already_set>();
  }
  last_look_ = std::chrono::steady_clock::now();
  return raised_ != nullptr;
}

void Signals::RunStoppable(std::stop_source& stop, const std::function<void()>& work) {
  if (!OnMainThread()) return work();
  std::future<void> done = std::async(std::launch::async, std::cref(work));
  while (done.wait_for(kSignalInterval) != std::future_status::ready) {
    if (PollNow()) stop.request_stop();
  }
  done.get();
}

void Signals::RaiseIfAny() {
  if (raised_ == nullptr) return;
  std::exchange(raised_, nullptr)->restore();
  throw py::error_already_set();
}

void Signals::RaiseLater() {
  if (raised_ == nullptr) return;
  const auto raise = [](void* raised) {
    std::unique_ptr<py::error_already_set>(static_cast<py::error_already_set*>(raised))->restore();
    return -1;
  };
  py::error_already_set* const raised = raised_.release();
  if (Py_AddPendingCall(raise, raised) != 0) raised_.reset(raised);
}

py::str NameToStr(std::string_view bytes) {
  PyObject* const text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape");
  if (text == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(text);
}

}  // namespace widetable::python
