#include "features/arrow/batch_source.h"

#include <cerrno>
#include <string>
#include <utility>

#include "common/base/out_of_memory.h"
#include "common/base/status.h"

namespace widetable::internal {
namespace {

constexpr std::pair<absl::StatusCode, int> kArrowErrors[] = {
    {absl::StatusCode::kInvalidArgument, EINVAL}, {absl::StatusCode::kResourceExhausted, ENOMEM},
    {absl::StatusCode::kCancelled, ECANCELED},    {absl::StatusCode::kNotFound, ENOENT},
    {absl::StatusCode::kDataLoss, EBADMSG},       {absl::StatusCode::kFailedPrecondition, EBADF},
    {absl::StatusCode::kUnimplemented, ENOSYS},   {absl::StatusCode::kUnavailable, EIO}};

struct ExportedSource {
  static ExportedSource& Of(ArrowArrayStream* stream) {
    return *static_cast<ExportedSource*>(stream->private_data);
  }

  // A failure is final, so that a consumer which asks again cannot take it for the end.
  template <class Step>
  int Run(Step step) {
    if (error != 0) return error;
    const absl::Status status = CatchOutOfMemory(step);
    if (status.ok()) return 0;
    IgnoreOutOfMemory([&] { message = status.ToString(); });
    source.reset();
    return error = ArrowErrorNumber(status.code());
  }

  absl::Status Next(ArrowArray& out) const {
    WT_ASSIGN_OR_RETURN(std::vector<OwnedArray> columns, source->Next());
    const std::int64_t length = columns.front()->length;
    out = length == 0 ? ArrowArray()
                      : MakeArrayNode(length, 0, {nullptr}, nullptr, std::move(columns)).Take();
    return absl::OkStatus();
  }

  std::unique_ptr<BatchSource> source;
  int error = 0;
  std::string message = {};
};

}  // namespace

ArrowStream StreamOf(std::unique_ptr<BatchSource> source) {
  ArrowArrayStream stream = {
      .get_schema =
          [](ArrowArrayStream* self, ArrowSchema* out) {
            ExportedSource& exported = ExportedSource::Of(self);
            return exported.Run([&] {
              *out = MakeSchemaNode("+s", "", exported.source->Fields()).Take();
              out->flags = 0;
              return absl::OkStatus();
            });
          },
      .get_next =
          [](ArrowArrayStream* self, ArrowArray* out) {
            ExportedSource& exported = ExportedSource::Of(self);
            return exported.Run([&] { return exported.Next(*out); });
          },
      .get_last_error =
          [](ArrowArrayStream* self) { return ExportedSource::Of(self).message.c_str(); },
      .release =
          [](ArrowArrayStream* self) {
            delete &ExportedSource::Of(self);
            self->release = nullptr;
          },
      .private_data = new ExportedSource{std::move(source)}};
  return ArrowStream(&stream);
}

int ArrowErrorNumber(absl::StatusCode code) {
  for (const auto& [known, number] : kArrowErrors) {
    if (known == code) return number;
  }
  return EIO;
}

absl::StatusCode CodeOfArrowError(int number) {
  for (const auto& [code, known] : kArrowErrors) {
    if (known == number) return code;
  }
  return absl::StatusCode::kUnknown;
}

}  // namespace widetable::internal
