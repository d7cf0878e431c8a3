#ifndef WIDETABLE_TESTS_SUPPORT_EVENTUALLY_H_
#define WIDETABLE_TESTS_SUPPORT_EVENTUALLY_H_

#include <chrono>
#include <thread>

namespace widetable::test {

// Whether `holds` becomes true, by the work of another thread.
template <class Condition>
bool Eventually(Condition holds) {
  for (int tries = 0; tries < 20'000 && !holds(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return holds();
}

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_EVENTUALLY_H_
