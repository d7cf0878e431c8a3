#ifndef WIDETABLE_FEATURES_INDEX_TURN_H_
#define WIDETABLE_FEATURES_INDEX_TURN_H_

#include <chrono>
#include <list>
#include <stop_token>
#include <string>

namespace widetable::internal {

// A place in the queue to work on an index, held until it is destroyed. Turns come in the order
// that they were asked for, so a long fill never shuts a caller out.
//
// Only one process writes a database, so a queue in that process is enough. The queue is global
// because separately opened handles of one index share no other state.
class Turn {
 public:
  // `index` identifies the index. If two indexes use the same string, they merely wait for each
  // other.
  explicit Turn(std::string index);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  // False if the deadline or a stop request came first.
  bool Wait(std::chrono::steady_clock::time_point deadline, const std::stop_token& stop) const;

 private:
  std::list<std::string>::iterator place_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_INDEX_TURN_H_
