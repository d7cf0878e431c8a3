#include "widetable/import.h"

#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "tools/import/line_reader.h"
#include "tools/import/number_census.h"
#include "tools/import/open_records.h"
#include "tools/import/record.h"
#include "tools/import/record_writer.h"
#include "tools/import/repeat_counter.h"
#include "tools/import/time_parser.h"
#include "tools/import/transcoding.h"
#include "widetable/schema.h"
#include "widetable/status.h"
#include "widetable/table.h"

namespace widetable::internal {

// Its members refer to each other, so it stays where it was made.
struct ImportJob {
  ImportJob(std::istream& input, ImportOptions given) : options(std::move(given)), lines(input) {}

  absl::Status Open() {
    WT_ASSIGN_OR_RETURN(source, OpenRecords(lines, options));
    return absl::OkStatus();
  }

  ImportReport Run(std::optional<Table> table, const TableSchema& schema) {
    RecordWriter writer(std::move(table), schema, options, report);
    report.status = CatchOutOfMemory([&] {
      WT_RETURN_IF_ERROR(writer.Start(source->family_needs()));
      return Conclude(writer, CatchOutOfMemory([&] { return Copy(writer); }));
    });
    return std::move(report);
  }

  // `status` is why the copying ended.
  absl::Status Conclude(RecordWriter& writer, absl::Status status) {
    report.bytes_read = lines.bytes_read();
    // Damage may first show as a bad line, after garbled ones that passed. Only an ingest can still
    // give those up, and other input may never end.
    if (options.ingest && !status.ok() && !absl::IsDataLoss(status) && !IsOutcomeUnknown(status)) {
      if (absl::Status rest = lines.CheckRest(); absl::IsDataLoss(rest)) status = std::move(rest);
    }
    // The count takes a core that the last of the writing leaves idle.
    std::future<absl::StatusOr<Repeats>> counting = std::async(
        std::launch::async | std::launch::deferred, [this] { return std::move(repeats).Count(); });
    // A checksum comes after the bytes that it covers, so damage casts doubt on the lines before.
    absl::Status written = absl::IsDataLoss(status) ? writer.Abandon() : writer.Flush();
    // A failure to write matters more than the bad line that came after.
    if (!written.ok()) {
      UpdateWithOutcome(written, status);
      status = std::move(written);
    }
    report.finished = status.ok();
    if (report.finished) report.types = numbers.Types();

    const absl::StatusOr<Repeats> count = CatchOutOfMemory([&] { return counting.get(); });
    if (count.ok()) {
      report.repeated_keys = count->keys;
      report.values_lost = count->values_lost;
    }
    WT_RETURN_IF_ERROR(status);
    WT_RETURN_IF_ERROR(count.status());
    WT_RETURN_IF_ERROR(source->Finish());
    if (report.values_lost == 0 || options.allow_repeats) return absl::OkStatus();
    return AlreadyExists(
        "line %d has the key and the time of line %d, and replaced a different value; add a field "
        "to --key that tells such lines apart, or pass --allow-repeats to keep only the last",
        count->replacing_line, count->replaced_line);
  }

  absl::Status Copy(RecordWriter& writer) {
    constexpr std::uint64_t kLinesPerProgress = 4096;
    Record record;
    while (true) {
      lines.Release();
      record.cells.clear();
      record.schema.reset();
      const absl::StatusOr<bool> more = source->Next(record);
      if (more.ok() && !*more) return absl::OkStatus();
      if (!more.ok() && !absl::IsInvalidArgument(more.status())) return more.status();
      if (record.schema) {
        if (const absl::Status status = writer.Declare(*record.schema); !status.ok()) {
          return Explain(absl::StrCat("line ", source->line()), status);
        }
        if (more.ok() && record.has_only_schema()) continue;
      }

      ++report.lines_read;
      if (const absl::Status fault = more.ok() ? writer.Check(record) : more.status();
          !fault.ok()) {
        WT_RETURN_IF_ERROR(Reject(fault));
      } else if (record.cells.empty()) {
        ++report.lines_empty;
      } else {
        WT_RETURN_IF_ERROR(writer.Write(record, source->line()));
        numbers.Add(record, writer.default_family());
        if (options.time_field) {
          WT_RETURN_IF_ERROR(repeats.AddTimed(record, source->line()));
        } else if (!record.continuation) {
          WT_RETURN_IF_ERROR(repeats.Add(record.key));
        }
      }
      if (report.lines_read % kLinesPerProgress == 0 && options.on_progress) {
        report.bytes_read = lines.bytes_read();
        options.on_progress(report);
      }
    }
  }

  // An error if the import is to stop here.
  absl::Status Reject(const absl::Status& fault) {
    ++report.lines_rejected;
    absl::Status located = Explain(absl::StrCat("line ", source->line()), fault);
    if (!options.on_bad_line) return located;
    options.on_bad_line(located);
    return absl::OkStatus();
  }

  ImportOptions options;
  LineReader lines;
  std::unique_ptr<RecordSource> source;
  RepeatCounter repeats;
  NumberCensus numbers;
  ImportReport report;
};

}  // namespace widetable::internal

namespace widetable {

absl::Status ImportOptions::status() const {
  const bool has_key = key_format || default_key_format;
  if (!has_key && (time_field || !fields.empty())) {
    return internal::InvalidArgument("--time and --columns need --key");
  }
  if (const auto delimiter = file.delimiter;
      delimiter == '"' || delimiter == '\n' || delimiter == '\r') {
    return internal::InvalidArgument("the delimiter cannot be a quote or a line end");
  }
  if (!file.header.empty() && (!has_key || file.format == FileFormat::kJsonLines)) {
    return internal::InvalidArgument("--header needs --key, and is only for CSV and TSV");
  }
  if (file.encoding) WT_RETURN_IF_ERROR(internal::CheckEncoding(*file.encoding));
  return internal::TimeParser::Create(times, file).status();
}

Importer::Importer(std::unique_ptr<internal::ImportJob> job) : job_(std::move(job)) {}
Importer::Importer(Importer&& other) noexcept = default;
Importer& Importer::operator=(Importer&& other) noexcept = default;
Importer::~Importer() = default;

absl::StatusOr<Importer> Importer::Open(std::istream& input, ImportOptions options) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<Importer> {
    auto job = std::make_unique<internal::ImportJob>(input, std::move(options));
    WT_RETURN_IF_ERROR(job->Open());
    return Importer(std::move(job));
  });
}

std::optional<TableSchema> Importer::schema() const { return job_->source->schema(); }

std::optional<KeyFormat> Importer::key_format() const { return job_->options.key_format; }

absl::Status Importer::Check(const TableSchema& schema) const {
  ImportReport unused;
  return internal::RecordWriter(std::nullopt, schema, job_->options, unused)
      .Start(job_->source->family_needs());
}

ImportReport Importer::Run(const Table& table) && {
  const absl::StatusOr<TableSchema> schema = table.GetSchema();
  if (!schema.ok()) return {.status = schema.status()};
  return job_->Run(table, *schema);
}

ImportReport Importer::DryRun(const TableSchema& schema) && {
  return job_->Run(std::nullopt, schema);
}

}  // namespace widetable
