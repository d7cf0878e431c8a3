#ifndef WIDETABLE_STORAGE_MAINTENANCE_BAD_SECTORS_H_
#define WIDETABLE_STORAGE_MAINTENANCE_BAD_SECTORS_H_

#include <memory>

#include "storage/file/file_system.h"

namespace widetable::internal {

// `file_system`, except that a sector of a sorted file that cannot be read reads as zeros.
// Checksums then confine the loss to the blocks that lie on it. Any other I/O error of such a file
// is a DataLoss.
std::shared_ptr<FileSystem> PassingOverBadSectors(std::shared_ptr<FileSystem> file_system);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_MAINTENANCE_BAD_SECTORS_H_
