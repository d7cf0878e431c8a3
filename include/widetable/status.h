// What a status says beyond its code.
#ifndef WIDETABLE_STATUS_H_
#define WIDETABLE_STATUS_H_

#include "absl/status/status.h"

namespace widetable {

// Whether `status` is the error of a write that may have taken effect, or may yet. Any other failed
// write of a Table or a Database, on either backend, has changed nothing. The code does not tell
// the two apart.
//
// Repeating such a write is safe only if applying it twice does no harm, as with a Set that has a
// timestamp. An Increment or an AddToCell would count twice. With an embedded database that was
// reopened since, read the row first. A server may still apply the write after such a read, so
// there guard it with CheckAndMutate on a cell that names the attempt.
//
// The mark is a payload of the status, so a new status made from its code and message lacks it.
bool IsOutcomeUnknown(const absl::Status& status);

}  // namespace widetable

#endif  // WIDETABLE_STATUS_H_
