#include "storage/sstable/sorted_file.h"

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
#include "common/base/coding.h"
#include "common/base/huge_page_heap.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "storage/file/directory.h"
#include "storage/file/file_reaper.h"
#include "storage/sstable/cache.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/file_store.h"
#include "storage/sstable/file_summary.h"
#include "storage/sstable/frame_reader.h"
#include "storage/sstable/page.h"

namespace widetable::internal {
namespace {

// A cached large value. It is allocated from the same heap as the pages. That heap seldom shrinks
// when pages are evicted, so replacing pages with items from other memory could double the cache's
// real size. For the same reason, a value that is too large for the heap is not cached.
class LargeValue final : public Cache::Item {
 public:
  static bool Fits(std::string_view bytes) {
    return sizeof(LargeValue) + bytes.size() <= HugePageHeap::kMaxBytes;
  }
  static std::unique_ptr<LargeValue> Copy(std::string_view bytes, HugePageHeap& heap) {
    void* memory = HugePageHeap::Allocate(&heap, sizeof(LargeValue) + bytes.size());
    StoreBytes(static_cast<char*>(memory) + sizeof(LargeValue), bytes);
    return std::unique_ptr<LargeValue>(::new (memory) LargeValue(bytes.size()));
  }
  // NOLINTNEXTLINE(misc-new-delete-overloads): Copy is the other half.
  static void operator delete(void* memory) { HugePageHeap::Free(memory); }

  std::string_view bytes() const { return {reinterpret_cast<const char*>(this + 1), size_}; }
  size_t charge() const { return sizeof(*this) + size_ + HugePageHeap::kOverhead; }

 private:
  explicit LargeValue(size_t size) : size_(size) {}

  const size_t size_;
};

// The offset in the cache key of a file's FileContents. No frame starts at 0, so it cannot collide.
constexpr uint64_t kContentsOffset = 0;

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

SortedFile::SortedFile(std::shared_ptr<FileStore> store, FileSummary summary, FileClaim claim)
    : store_(std::move(store)),
      summary_(std::move(summary)),
      claim_(std::move(claim)),
      path_(store_->directory().PathOf(FileName{FileKind::kRows, summary_.id})) {
  store_->live_bytes() += summary_.size;
}

SortedFile::~SortedFile() {
  if (const std::unique_ptr<const FileContents> contents{resident_.load()}) {
    store_->cache().Unreserve(ChargeOf(*contents));
  }
  store_->Close(id());
  store_->live_bytes() -= summary_.size;
}

void SortedFile::ReadLargeValue(std::string_view reference, ReadContext& context,
                                std::string& value) const {
  ByteReader in(reference);
  const Extent extent = Extent::Read(in);
  const Cache::Key key{id(), extent.offset};
  Cache& cache = store_->cache();
  ++context.stats.blocks_seen;
  if (const Cached<LargeValue> cached = cache.Find<LargeValue>(key)) {
    value = cached->bytes();
    return;
  }
  ++context.stats.blocks_read;
  if (absl::Status status = FrameReader(*this).ReadLargeValue(extent, value, &context);
      !status.ok()) {
    value.clear();
    return context.Fail(std::move(status));
  }
  if (context.fill_cache && LargeValue::Fits(value)) {
    const Cached<LargeValue> copy(LargeValue::Copy(value, store_->heap()));
    cache.Insert(key, copy, copy->charge(), CachePriority::kRows);
  }
}

absl::Status SortedFile::Read(uint64_t offset, std::span<char> buffer) const {
  WT_ASSIGN_OR_RETURN(const Cached<Descriptor> descriptor, store_->Open(id(), path_));
  WT_ASSIGN_OR_RETURN(const size_t count, descriptor->file->ReadAt(offset, buffer));
  return count == buffer.size() ? absl::OkStatus() : Damage("it is cut short");
}

void SortedFile::Fetch(ReadContext& context, Sections& sections) const {
  Cache& cache = store_->cache();
  const Cache::Key key{id(), kContentsOffset};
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
  if (summary_.size < Footer::kBytes) return Damage("it is too short for a footer");
  std::string bytes(Footer::kBytes, '\0');
  WT_RETURN_IF_ERROR(Read(summary_.size - Footer::kBytes, bytes));
  WT_ASSIGN_OR_RETURN(const Footer footer, Footer::Parse(path_, bytes));
  if (footer.identity != identity() || footer.fingerprint != summary_.fingerprint) {
    return Damage("it is not the file that the manifest describes");
  }

  FrameReader reader(*this);
  WT_RETURN_IF_ERROR(reader.ReadBytes(footer.metadata, bytes));
  WT_ASSIGN_OR_RETURN(FileMetadata metadata, FileMetadata::Parse(path_, bytes));
  auto contents = std::make_unique<FileContents>();
  contents->label = std::move(metadata.label);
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
