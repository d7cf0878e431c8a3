// Stopping a long SQL statement. Part of widetable::sql.
#ifndef WIDETABLE_SQL_INTERRUPT_H_
#define WIDETABLE_SQL_INTERRUPT_H_

#include <functional>

namespace widetable::sql {

// While it lasts, the statements that this thread runs in any Session call `should_stop` every few
// thousand steps. If that returns true, the statement is undone and returns Cancelled. For one that
// writes between BEGIN and COMMIT, so is its whole transaction.
//
// It must be a local variable. Of nested ones, the innermost counts.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<bool()> should_stop);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  const std::function<bool()> should_stop_;
  const std::function<bool()>* const outer_;
};

}  // namespace widetable::sql

#endif  // WIDETABLE_SQL_INTERRUPT_H_
