#include "features/arrow/nodes.h"

#include <cstddef>
#include <cstring>
#include <span>

namespace widetable::internal {
namespace {

template <class Node>
struct NodeFamily {
  std::vector<OwnedNode<Node>> children;
  std::vector<Node*> child_pointers;
  OwnedNode<Node> dictionary;
};

struct SchemaParts : NodeFamily<ArrowSchema> {
  std::string format;
  std::string name;
  std::string metadata;
};

struct ArrayParts : NodeFamily<ArrowArray> {
  std::vector<const void*> buffers;
  std::shared_ptr<const void> owner;
};

template <class Node, class Parts>
OwnedNode<Node> NodeOwning(std::unique_ptr<Parts> parts, std::vector<OwnedNode<Node>> children) {
  parts->children = std::move(children);
  for (OwnedNode<Node>& child : parts->children) parts->child_pointers.push_back(&*child);
  OwnedNode<Node> node;
  node->n_children = std::ssize(parts->children);
  node->children = parts->child_pointers.data();
  node->private_data = parts.release();
  node->release = [](Node* self) {
    delete static_cast<Parts*>(self->private_data);
    self->release = nullptr;
  };
  return node;
}

// Metadata is a count of pairs, and then each key and value after its length.
std::size_t MetadataBytes(const char* metadata) {
  std::size_t size = 0;
  const auto read_number = [&] {
    std::int32_t number = 0;
    std::memcpy(&number, metadata + size, sizeof(number));
    size += sizeof(number);
    return number;
  };
  for (std::int32_t strings = 2 * read_number(); strings > 0; --strings) {
    const std::int32_t length = read_number();
    size += length;
  }
  return size;
}

// Arrow allows "unknown" for the count, but not every consumer does.
std::int64_t CountSliceNulls(const ArrowArray& array, std::int64_t first, std::int64_t length) {
  if (array.null_count == 0) return 0;
  if (array.n_buffers == 0 || array.buffers[0] == nullptr) return array.null_count > 0 ? length : 0;
  std::int64_t nulls = 0;
  for (std::int64_t i = 0; i < length; ++i)
    nulls += BitIsSet(array.buffers[0], array.offset + first + i) ? 0 : 1;
  return nulls;
}

OwnedArray ShareArrayNode(const ArrowArray& array, const std::shared_ptr<const void>& owner) {
  std::vector<OwnedArray> children;
  for (const ArrowArray* child : std::span(array.children, array.n_children))
    children.push_back(ShareArrayNode(*child, owner));
  OwnedArray node =
      MakeArrayNode(array.length, array.null_count,
                    std::vector<const void*>(array.buffers, array.buffers + array.n_buffers), owner,
                    std::move(children));
  node->offset = array.offset;
  if (array.dictionary != nullptr) {
    auto& parts = *static_cast<ArrayParts*>(node->private_data);
    parts.dictionary = ShareArrayNode(*array.dictionary, owner);
    node->dictionary = &*parts.dictionary;
  }
  return node;
}

}  // namespace

OwnedSchema MakeSchemaNode(std::string format, std::string name,
                           std::vector<OwnedSchema> children) {
  OwnedSchema node = NodeOwning(std::make_unique<SchemaParts>(), std::move(children));
  auto& parts = *static_cast<SchemaParts*>(node->private_data);
  parts.format = std::move(format);
  parts.name = std::move(name);
  node->format = parts.format.c_str();
  node->name = parts.name.c_str();
  node->flags = ARROW_FLAG_NULLABLE;
  return node;
}

OwnedSchema CopySchemaNode(const ArrowSchema& schema) {
  std::vector<OwnedSchema> children;
  for (const ArrowSchema* child : std::span(schema.children, schema.n_children))
    children.push_back(CopySchemaNode(*child));
  OwnedSchema node =
      MakeSchemaNode(schema.format, schema.name != nullptr ? schema.name : "", std::move(children));
  auto& parts = *static_cast<SchemaParts*>(node->private_data);
  node->flags = schema.flags;
  if (schema.metadata != nullptr) {
    parts.metadata.assign(schema.metadata, MetadataBytes(schema.metadata));
    node->metadata = parts.metadata.data();
  }
  if (schema.dictionary != nullptr) {
    parts.dictionary = CopySchemaNode(*schema.dictionary);
    node->dictionary = &*parts.dictionary;
  }
  return node;
}

OwnedArray MakeArrayNode(std::int64_t length, std::int64_t nulls, std::vector<const void*> buffers,
                         std::shared_ptr<const void> owner, std::vector<OwnedArray> children) {
  OwnedArray node = NodeOwning(std::make_unique<ArrayParts>(), std::move(children));
  auto& parts = *static_cast<ArrayParts*>(node->private_data);
  parts.buffers = std::move(buffers);
  parts.buffers.reserve(1);  // The pointer to them may not be null, even if there is none.
  parts.owner = std::move(owner);
  node->length = length;
  node->null_count = nulls;
  node->n_buffers = std::ssize(parts.buffers);
  node->buffers = parts.buffers.data();
  return node;
}

OwnedArray SliceArrayNode(const ArrowArray& array, std::int64_t first, std::int64_t length,
                          const std::shared_ptr<const void>& owner) {
  OwnedArray node = ShareArrayNode(array, owner);
  node->offset += first;
  node->length = length;
  node->null_count = CountSliceNulls(array, first, length);
  return node;
}

}  // namespace widetable::internal
