#include "storage/sstable/sorted_file.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/cache.h"
#include "common/base/coding.h"
#include "common/base/huge_page_heap.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "storage/file/directory.h"
#include "storage/file/file_reaper.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/file_store.h"
#include "storage/sstable/file_summary.h"
#include "storage/sstable/frame_reader.h"
#include "storage/sstable/large_values.h"
#include "storage/sstable/page.h"

namespace widetable::internal {
namespace {

size_t ChargeOf(const FileContents& contents) {
  size_t charge = sizeof(contents) + contents.label.size();
  for (const Section& section : contents.sections) {
    charge += sizeof(section) + section.root->charge() + section.root->count() * 2 * sizeof(void*);
    for (const std::string& family : section.info.families) {
      charge += sizeof(std::string) + family.size();
    }
  }
  return charge;
}

}  // namespace

ResidentPartitions::~ResidentPartitions() {
  for (const Slot& slot : slots_) {
    if (slot.owner) cache_.Unreserve(slot.owner->charge());
  }
}

bool ResidentPartitions::TryKeep(size_t position, const Cached<Page>& page) {
  // Less than the limit for roots, so that those of new files still find room.
  if (!cache_.TryReserve(page->charge(), cache_.capacity() / 5)) return false;
  Slot& slot = slots_[position];
  if (const Page* none = nullptr; slot.page.compare_exchange_strong(none, &*page)) {
    slot.owner = page;
  } else {
    cache_.Unreserve(page->charge());
  }
  return true;
}

SortedFile::SortedFile(std::shared_ptr<const DataFile> data, FileSummary summary, DataFiles linked)
    : data_(std::move(data)), summary_(std::move(summary)), linked_(std::move(linked)) {}

SortedFile::~SortedFile() {
  if (const std::unique_ptr<const FileContents> contents{resident_.load()}) {
    store().cache().Unreserve(ChargeOf(*contents));
  }
  // Cached contents point to this object.
  store().cache().Erase(ContentsKey());
}

const std::shared_ptr<const DataFile>* SortedFile::FileOf(const ValueReference& reference,
                                                          ReadContext& context) const {
  if (!reference.file) return &data_;
  const auto found = std::ranges::lower_bound(linked_, *reference.file, {}, &DataFile::id);
  const absl::Status status = found != linked_.end() && (*found)->id() == *reference.file
                                  ? (*found)->Recognize()
                                  : Damage("it refers to a value in a file that is missing");
  context.Fail(status);
  return status.ok() ? &*found : nullptr;
}

Cached<LargeValue> SortedFile::ReadLargeValue(std::string_view reference,
                                              ReadContext& context) const {
  const ValueReference parsed = ValueReference::Parse(reference);
  const auto* file = FileOf(parsed, context);
  return file != nullptr ? FetchLargeValue(*file, parsed.extent, context) : Cached<LargeValue>();
}

void SortedFile::WillReadLargeValue(std::string_view reference) const {
  const ValueReference parsed = ValueReference::Parse(reference);
  ReadContext ignored;  // The read itself will report a failure.
  const auto* file = FileOf(parsed, ignored);
  if (file == nullptr || store().cache().Find<LargeValue>({(*file)->id(), parsed.extent.offset}))
    return;
  (*file)->WillRead(parsed.extent);
}

// No frame starts at 0, so that stands for the metadata that the footer names.
Cache::Key SortedFile::ContentsKey() const {
  return {data_->id(), summary_.metadata.value_or(Extent()).offset};
}

void SortedFile::Fetch(ReadContext& context, Sections& sections) const {
  Cache& cache = store().cache();
  const Cache::Key key = ContentsKey();
  sections.owner_ = cache.Find<FileContents>(key);
  if (!sections.owner_) {
    absl::StatusOr<std::unique_ptr<FileContents>> contents = ReadContents();
    if (!contents.ok()) return context.Fail(contents.status());
    const size_t charge = ChargeOf(**contents);
    if (cache.TryReserve(charge, cache.capacity() / 4)) {
      absl::Cleanup unreserve = [&] { cache.Unreserve(charge); };
      for (Section& section : (*contents)->sections) {
        section.resident = std::make_unique<ResidentPartitions>(cache, section.root->count());
      }
      if (resident_.compare_exchange_strong(sections.contents_, contents->get())) {
        sections.contents_ = contents->release();
        std::move(unreserve).Cancel();
      }
      return;
    }
    sections.owner_ = Cached<FileContents>(*std::move(contents));
    cache.Insert(key, sections.owner_, charge, CachePriority::kIndex);
  }
  sections.contents_ = &*sections.owner_;
}

absl::StatusOr<std::unique_ptr<FileContents>> SortedFile::ReadContents() const {
  WT_ASSIGN_OR_RETURN(const Footer footer, data_->ReadFooter());
  auto contents = std::make_unique<FileContents>();
  contents->metadata = summary_.metadata.value_or(footer.metadata);
  FrameReader reader(*data_);
  WT_ASSIGN_OR_RETURN(FileMetadata metadata, reader.ReadMetadata(contents->metadata));
  contents->label = std::move(metadata.label);
  contents->first_in_data_file = !metadata.previous;
  uint64_t last_root_end = 0;
  for (SectionInfo& info : metadata.sections) {
    if (info.root.offset < last_root_end) return Damage("its sections are out of order");
    last_root_end = info.root.offset + info.root.size;
    WT_ASSIGN_OR_RETURN(Cached<Page> root, reader.ReadIndex(info.root, /*lasting=*/true));
    contents->sections.push_back({this, std::move(info), std::move(root)});
  }
  return contents;
}

}  // namespace widetable::internal
