// Living inside an interpreter: the GIL, fork, signals and exceptions.
//
// The library is only ever called without the GIL, and Python's objects are only touched with it.
// No thread waits for one of our mutexes while it has the GIL.
#ifndef WIDETABLE_PYTHON_NATIVE_RUNTIME_H_
#define WIDETABLE_PYTHON_NATIVE_RUNTIME_H_

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/timestamp.h"

namespace widetable::python {

namespace py = pybind11;

void InitializeRuntime();

// `status` is not OK.
py::object ExceptionFor(const absl::Status& status);
[[noreturn]] void Raise(const absl::Status& status);

inline void Check(const absl::Status& status) {
  if (!status.ok()) Raise(status);
}
template <class T>
T Check(absl::StatusOr<T> result) {
  if (!result.ok()) Raise(result.status());
  return *std::move(result);
}

// These two differ from pybind11's in one way. The interpreter ends a daemon thread that asks for
// the GIL during its shutdown, by unwinding the stack, which would abort the process from a
// destructor. Here such a thread sleeps until the process has gone.
class GilReleased {
 public:
  GilReleased() : state_(PyEval_SaveThread()) {}
  GilReleased(const GilReleased&) = delete;
  ~GilReleased();

 private:
  PyThreadState* const state_;
};

class GilHeld {
 public:
  GilHeld();
  GilHeld(const GilHeld&) = delete;
  ~GilHeld() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = PyGILState_UNLOCKED;
};

template <class Work>
auto WithoutGil(const Work& work) {
  const GilReleased released;
  return work();
}

// Runs `work` without the GIL, and returns its value or raises its status.
template <class Work>
auto Call(const Work& work) {
  return Check(WithoutGil(work));
}

// Changes in the child of each fork.
int ForkCount();
absl::Status UsedAfterFork();

// Owns something of the library's for a Python object. In the child of a fork the library's threads
// are gone and its locks may be held, so there it can be neither used nor destroyed.
template <class T>
class Handle {
 public:
  explicit Handle(T value) : value_(std::make_unique<T>(std::move(value))) {}
  Handle(Handle&&) noexcept = default;
  ~Handle() {
    if (value_ == nullptr) return;
    T* const value = value_.release();
    if (forks_ == ForkCount()) WithoutGil([value] { delete value; });
  }

  // Needs the GIL.
  T& get() const {
    if (forks_ != ForkCount()) Raise(UsedAfterFork());
    return *value_;
  }

 private:
  std::unique_ptr<T> value_;
  int forks_ = ForkCount();
};

// Runs Python's signal handlers during a long call, so that Ctrl-C stops it.
class Signals {
 public:
  // Called often, without the GIL. True once a handler has raised an exception.
  bool Poll();
  // The same without the pause that Poll keeps between its looks.
  bool PollNow();
  // Called without the GIL, for work that cannot poll but honours `stop`.
  void RunStoppable(std::stop_source& stop, const std::function<void()>& work);

  // Raises the handler's exception, if there is one. Needs the GIL.
  void RaiseIfAny();
  // For a caller that is not ours: has the interpreter raise it as soon as it runs again.
  void RaiseLater();

 private:
  std::chrono::steady_clock::time_point last_look_ = std::chrono::steady_clock::now();
  std::unique_ptr<py::error_already_set> raised_;
};

// For an on_progress callback, so that Ctrl-C ends the call.
inline absl::Status CheckSignals(Signals& signals) {
  return signals.Poll() ? absl::CancelledError("interrupted") : absl::OkStatus();
}

// As Call, for long work that honours `stop`.
template <class T, class Work>
T CallStoppable(std::stop_source& stop, const Work& work) {
  Signals signals;
  absl::StatusOr<T> result;
  WithoutGil([&] { signals.RunStoppable(stop, [&] { result = work(); }); });
  signals.RaiseIfAny();
  return Check(std::move(result));
}

// Times cross the border as microseconds since 1970.
using Micros = std::int64_t;
inline Timestamp TimeOf(Micros micros) { return Timestamp(std::chrono::microseconds(micros)); }
inline std::optional<Timestamp> TimeOf(std::optional<Micros> micros) {
  return micros ? std::optional(TimeOf(*micros)) : std::nullopt;
}
inline Micros MicrosOf(Timestamp time) { return time.time_since_epoch().count(); }

inline py::bytes BytesOf(std::string_view bytes) { return {bytes.data(), bytes.size()}; }
// Bytes that are not UTF-8 become lone surrogates, as in a file name.
py::str NameToStr(std::string_view bytes);

}  // namespace widetable::python

#endif  // WIDETABLE_PYTHON_NATIVE_RUNTIME_H_
