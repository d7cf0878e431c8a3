#include "widetable/ingest.h"

#include <utility>

#include "common/api/backend.h"
#include "common/base/out_of_memory.h"

namespace widetable {

Ingest::Ingest(std::unique_ptr<internal::IngestBackend> backend) : backend_(std::move(backend)) {}
Ingest::Ingest(Ingest&& other) noexcept = default;
Ingest& Ingest::operator=(Ingest&& other) noexcept = default;
Ingest::~Ingest() = default;

absl::Status Ingest::Add(std::string_view key, const Mutation& mutation) {
  return internal::CatchOutOfMemory([&] { return backend_->Add(key, mutation); });
}

absl::Status Ingest::Commit() {
  return internal::CatchOutOfMemory([&] { return backend_->Commit(); });
}

}  // namespace widetable
