#include "storage/sstable/data_file.h"

#include <utility>

namespace widetable::internal {

DataFile::DataFile(std::shared_ptr<FileStore> store, FileId id, Seal seal, FileClaim claim)
    : store_(std::move(store)),
      id_(id),
      seal_(seal),
      claim_(std::move(claim)),
      path_(store_->directory().PathOf(FileName{FileKind::kRows, id})) {
  store_->AddFile(id_, size());
}

DataFile::~DataFile() { store_->RemoveFile(id_, size(), cached_bytes_.load()); }

void DataFile::SetSeal(Seal seal) {
  store_->AddFile(id_, seal.size);
  store_->RemoveFile(id_, std::exchange(seal_, seal).size, 0);
}

absl::Status DataFile::Read(uint64_t offset, std::span<char> buffer) const {
  WT_ASSIGN_OR_RETURN(const Cached<Descriptor> descriptor, Open());
  WT_ASSIGN_OR_RETURN(const size_t count, descriptor->file->ReadAt(offset, buffer));
  return count == buffer.size() ? absl::OkStatus() : Damage("it is cut short");
}

void DataFile::WillRead(Extent extent) const {
  const absl::StatusOr<Cached<Descriptor>> descriptor = Open();
  // To the system, a size of 0 means the rest of the file.
  if (descriptor.ok() && extent.size > 0) (*descriptor)->file->WillRead(extent.offset, extent.size);
}

absl::StatusOr<Footer> DataFile::ReadFooter() const {
  if (size() < Footer::kBytes) return Damage("it is too short for a footer");
  std::string bytes(Footer::kBytes, '\0');
  WT_RETURN_IF_ERROR(Read(size() - Footer::kBytes, bytes));
  WT_ASSIGN_OR_RETURN(Footer footer, Footer::Parse(path_, bytes));
  if (footer.identity != identity() || footer.fingerprint != seal_.fingerprint) {
    return Damage("it is not the file that the manifest describes");
  }
  recognized_.store(true, std::memory_order_relaxed);
  return footer;
}

absl::StatusOr<Cached<Descriptor>> DataFile::Open() const {
  absl::StatusOr<Cached<Descriptor>> descriptor = store_->descriptors().Open(id_, path_);
  if (absl::IsNotFound(descriptor.status())) return Damage("it is missing");
  return descriptor;
}

}  // namespace widetable::internal
