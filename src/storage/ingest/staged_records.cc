#include "storage/ingest/staged_records.h"

#include <utility>

#include "common/base/assert.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/operation.h"
#include "storage/changes/records.h"
#include "storage/sstable/row_cursor.h"

namespace widetable::internal {
namespace {

// The cells of a row, at another time.
class RetimedCursor final : public EntryCursor {
 public:
  RetimedCursor(EntryCursor& cells, Timestamp time) : cells_(cells), time_(time) { Load(); }

  void Next() override {
    cells_.Next();
    Load();
  }

  void Seek(const EntryKey& target) override {
    while (valid_ && Compare(entry_.key, target) < 0) Next();
  }

 private:
  void Load() {
    valid_ = cells_.valid();
    entry_ = cells_.entry();
    entry_.key.time = time_;
  }

  EntryCursor& cells_;
  const Timestamp time_;
};

}  // namespace

StagedRecords::StagedRecords(const IngestContext& context, TableDefinition stream)
    : context_(context), stream_(std::move(stream)), output_(context.files) {}

absl::Status StagedRecords::Add(std::string_view key, const Mutation& mutation,
                                Timestamp cell_time) {
  WT_ENSURE(RestoreMutation(Access::Operations(mutation), cell_time, stamped_));
  AppendMutationRecord(records_, key, stamped_, Duration::zero());
  const size_t batch_bytes = context_.files.store()->shape().part_bytes / 16;
  return records_.size() >= batch_bytes ? context_.gate.Pass([this] { return WriteBatch(); })
                                        : absl::OkStatus();
}

absl::Status StagedRecords::Finish() {
  return context_.gate.Pass([this] {
    if (!records_.empty()) WT_RETURN_IF_ERROR(WriteBatch());
    // Without a label, a salvage does not take these rows for those of a table.
    file_ = writer_->Finish(/*label=*/"", 0);
    return output_.Finish();
  });
}

absl::Status StagedRecords::WriteBatch() {
  if (writer_ == nullptr) {
    WT_ASSIGN_OR_RETURN(writer_, output_.Start(*stream_.rules, options_));
  }
  FragmentBuilder builder;
  ReadContext read;
  FragmentCursor cells(PackRecords(records_, kFirstTime, builder), nullptr, read);
  ClearBuffer(records_);
  writer_->AddRow(StreamKey({Sequence{++batches_}, kFirstTime}), /*deletes_row=*/false, cells,
                  read);
  return writer_->status();
}

absl::StatusOr<Run> StagedRecords::MakeRun(const TableDefinition& stream, Moment first) const {
  const FileOptions options{.linkable = {file_->data()->id()}};
  OutputFiles output(context_.files);
  WT_ASSIGN_OR_RETURN(const std::unique_ptr<FileWriter> writer,
                      output.Start(*stream.rules, options));
  ReadContext read{.fill_cache = false, .scans = true};
  const SortedFile::Sections sections = file_->Open(read);
  WT_RETURN_IF_ERROR(read.status);

  Moment commit{Before(first.sequence), first.time};
  RowCursor rows(sections.get().front(), read);
  for (bool more = rows.Seek(""); more && read.ok(); more = rows.Next()) {
    commit.sequence = After(commit.sequence);
    WideRowCursor staged(rows.key(), rows.row(), read);
    RetimedCursor cells(staged, first.time);
    writer->AddRow(StreamKey(commit), /*deletes_row=*/false, cells, read);
  }
  WT_RETURN_IF_ERROR(read.status);
  const std::shared_ptr<const SortedFile> file =
      writer->Finish(FileLabel{stream, first.sequence, first.sequence}.Encode(), 0);
  WT_RETURN_IF_ERROR(output.Finish());
  return Run{.slices = {{file, StreamKey(first), Successor(StreamKey(commit)),
                         file->summary().total_bytes()}}};
}

}  // namespace widetable::internal
