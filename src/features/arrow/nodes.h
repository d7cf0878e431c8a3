// Owning and making the trees of ArrowSchema and ArrowArray.
#ifndef WIDETABLE_FEATURES_ARROW_NODES_H_
#define WIDETABLE_FEATURES_ARROW_NODES_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "widetable/arrow_abi.h"

namespace widetable::internal {

template <class Node>
class OwnedNode {
 public:
  OwnedNode() = default;
  OwnedNode(OwnedNode&& other) noexcept : node_(other.Take()) {}
  OwnedNode& operator=(OwnedNode other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~OwnedNode() {
    if (*this) node_.release(&node_);
  }

  explicit operator bool() const { return node_.release != nullptr; }
  Node& operator*() { return node_; }
  const Node& operator*() const { return node_; }
  Node* operator->() { return &node_; }
  const Node* operator->() const { return &node_; }
  // The caller must release it.
  Node Take() { return std::exchange(node_, {}); }

 private:
  Node node_ = {};
};

using OwnedSchema = OwnedNode<ArrowSchema>;
using OwnedArray = OwnedNode<ArrowArray>;

// A nullable field.
OwnedSchema MakeSchemaNode(std::string format, std::string name,
                           std::vector<OwnedSchema> children = {});
OwnedSchema CopySchemaNode(const ArrowSchema& schema);

// `owner` keeps the buffers alive. A consumer may move a child out and release its parent, so each
// node has an owner of its own.
OwnedArray MakeArrayNode(std::int64_t length, std::int64_t nulls, std::vector<const void*> buffers,
                         std::shared_ptr<const void> owner, std::vector<OwnedArray> children = {});
// The elements [first, first + length) of `array`, in the same buffers.
OwnedArray SliceArrayNode(const ArrowArray& array, std::int64_t first, std::int64_t length,
                          const std::shared_ptr<const void>& owner);

inline bool BitIsSet(const void* bits, std::int64_t index) {
  return ((static_cast<const std::uint8_t*>(bits)[index >> 3] >> (index & 7)) & 1) != 0;
}

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_ARROW_NODES_H_
