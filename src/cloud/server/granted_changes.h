#ifndef WIDETABLE_CLOUD_SERVER_GRANTED_CHANGES_H_
#define WIDETABLE_CLOUD_SERVER_GRANTED_CHANGES_H_

#include <memory>

#include "common/api/backend.h"
#include "widetable/changes.h"
#include "widetable/server.h"

namespace widetable::server {

// What `grant` allows of `records`, which were opened with `options`. The grant must outlast it.
std::unique_ptr<internal::RecordStream> GrantedChanges(
    std::unique_ptr<internal::RecordStream> records, const Grant& grant,
    const ChangeOptions& options);

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_GRANTED_CHANGES_H_
