#ifndef WIDETABLE_STORAGE_SSTABLE_SORTED_FILE_H_
#define WIDETABLE_STORAGE_SSTABLE_SORTED_FILE_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/cache.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "storage/file/file_reaper.h"
#include "storage/sstable/data_file.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/file_store.h"
#include "storage/sstable/file_summary.h"
#include "storage/sstable/page.h"

namespace widetable::internal {

class SortedFile;

// The index partitions of a section that stay in memory as long as their file does. Reads reach
// them without the cache's locks and counts. They are charged to the cache, and take only a small
// part of it. Thread-safe.
class ResidentPartitions {
 public:
  ResidentPartitions(Cache& cache, size_t count) : cache_(cache), slots_(count) {}
  ResidentPartitions(const ResidentPartitions&) = delete;
  ResidentPartitions& operator=(const ResidentPartitions&) = delete;
  ~ResidentPartitions();

  const Page* Find(size_t position) const {
    return slots_[position].page.load(std::memory_order_acquire);
  }
  // False if there is no room.
  bool TryKeep(size_t position, const Cached<Page>& page);

 private:
  struct Slot {
    std::atomic<const Page*> page = nullptr;
    Cached<Page> owner;
  };

  Cache& cache_;
  std::vector<Slot> slots_;
};

// A section, ready to be searched.
struct Section {
  const SortedFile* file = nullptr;
  SectionInfo info = {};
  Cached<Page> root = {};
  std::unique_ptr<ResidentPartitions> resident = nullptr;  // Only if the root is resident too.
};

// Which families a read needs. Null stands for all.
using FamilyTest = std::function<bool(std::string_view family)>;

inline bool Needs(const FamilyTest& test, const Section& section) {
  return test == nullptr || std::ranges::any_of(section.info.families, std::cref(test));
}

// The metadata of a file, and the roots of its indexes.
struct FileContents final : Cache::Item {
  std::vector<Section> sections;
  std::string label;
  bool first_in_data_file = true;
  Extent metadata;
};

using DataFiles = std::vector<std::shared_ptr<const DataFile>>;

// An immutable sequence of rows in key order, in a data file. Making one reads nothing, so a
// database of any size opens at once. Thread-safe.
class SortedFile final : public EntryFile {
 public:
  // Keeps a file's sections in memory.
  class Sections {
   public:
    std::span<const Section> get() const {
      return contents_ != nullptr ? contents_->sections : std::span<const Section>();
    }
    const FileContents& contents() const { return *contents_; }
    // Returns the handle that keeps the sections alive. It is empty if they are resident in the
    // SortedFile.
    Cached<FileContents> TakeOwner() { return std::move(owner_); }

   private:
    friend class SortedFile;

    const FileContents* contents_ = nullptr;
    Cached<FileContents> owner_;
  };

  // `linked` has the other data files that hold its large values, by id.
  SortedFile(std::shared_ptr<const DataFile> data, FileSummary summary, DataFiles linked = {});
  SortedFile(const SortedFile&) = delete;
  SortedFile& operator=(const SortedFile&) = delete;
  ~SortedFile();

  const std::string& path() const override { return data_->path(); }
  const FileSummary& summary() const { return summary_; }
  FileId id() const { return summary_.id; }
  const std::shared_ptr<const DataFile>& data() const { return data_; }
  const DataFiles& linked() const { return linked_; }
  FileStore& store() const { return data_->store(); }

  // The sections, if they are resident in memory. Otherwise empty. Never reads the file.
  std::span<const Section> ResidentSections() const {
    const FileContents* contents = resident_.load(std::memory_order_acquire);
    return contents != nullptr ? contents->sections : std::span<const Section>();
  }

  // Loads the sections if necessary. On an error, fails the context and returns no sections.
  Sections Open(ReadContext& context) const {
    Sections sections;
    sections.contents_ = resident_.load(std::memory_order_acquire);
    if (sections.contents_ == nullptr) [[unlikely]]
      Fetch(context, sections);
    return sections;
  }

  // The data file that has the value. Null, and `context` fails, if that is missing or another.
  const std::shared_ptr<const DataFile>* FileOf(const ValueReference& reference,
                                                ReadContext& context) const;
  Cached<LargeValue> ReadLargeValue(std::string_view reference,
                                    ReadContext& context) const override;
  void WillReadLargeValue(std::string_view reference) const override;

  // Counts a block that a point read had to load, and returns how many there have been.
  uint64_t CountMiss() const { return misses_.fetch_add(1, std::memory_order_relaxed) + 1; }

  // The block that would come next if point reads were going through the file in key order. It is
  // named by the offset in its cache key.
  std::atomic<uint64_t>& next_block_in_order() const { return next_block_in_order_; }

  absl::Status Damage(std::string_view fault) const { return data_->Damage(fault); }

 private:
  Cache::Key ContentsKey() const;
  void Fetch(ReadContext& context, Sections& sections) const;
  absl::StatusOr<std::unique_ptr<FileContents>> ReadContents() const;

  // Every read needs the FileContents. So if the cache can reserve room for them, they are pinned
  // here, where readers can use them without updating a shared reference count.
  mutable std::atomic<const FileContents*> resident_ = nullptr;
  const std::shared_ptr<const DataFile> data_;
  const FileSummary summary_;
  const DataFiles linked_;
  mutable std::atomic<uint64_t> misses_ = 0;
  mutable std::atomic<uint64_t> next_block_in_order_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_SORTED_FILE_H_
