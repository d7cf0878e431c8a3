#ifndef WIDETABLE_INTERNAL_FLOATING_POINT_H_
#define WIDETABLE_INTERNAL_FLOATING_POINT_H_

#include <concepts>
#include <utility>

namespace widetable::internal {

// A floating-point type, or one that converts to it, such as std::atomic<double>. A function that
// takes an integer has a deleted overload for these, which would otherwise lose their fraction.
template <class T>
concept FloatingPoint = std::floating_point<decltype(+std::declval<const T&>())>;

}  // namespace widetable::internal

#endif  // WIDETABLE_INTERNAL_FLOATING_POINT_H_
