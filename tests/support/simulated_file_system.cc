#include "support/simulated_file_system.h"

#include <algorithm>
#include <array>
#include <random>
#include <span>
#include <utility>

#include "absl/strings/str_format.h"
#include "support/allocation_faults.h"

namespace widetable::test {
namespace {

using internal::ControlFile;
using internal::FileLock;
using internal::LockRange;
using internal::ReadableFile;
using internal::WritableFile;
using Kind = FileOperation::Kind;

absl::Status Error(absl::StatusCode code, std::string_view path, std::string_view reason) {
  return {code, absl::StrFormat("%s: %s", path, reason)};
}

absl::Status Missing(std::string_view path) {
  return Error(absl::StatusCode::kNotFound, path, "No such file or directory");
}

absl::Status StatusOf(Fault fault, std::string_view path) {
  switch (fault) {
    case Fault::kIoError:
    case Fault::kLateIoError:
      return Error(absl::StatusCode::kUnavailable, path, "Input/output error");
    case Fault::kDiskFull:
    case Fault::kShortWrite:
      return Error(absl::StatusCode::kResourceExhausted, path, "No space left on device");
    case Fault::kNoDescriptors:
      return Error(absl::StatusCode::kResourceExhausted, path, "Too many open files");
    case Fault::kNone:
    case Fault::kSkipped:
      break;
  }
  return absl::OkStatus();
}

bool TakesEffect(Fault fault) { return fault == Fault::kNone || fault == Fault::kLateIoError; }

// The names from the root down, with "." and ".." resolved.
std::vector<std::string_view> Components(std::string_view path) {
  std::vector<std::string_view> names;
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (name == "..") {
      if (!names.empty()) names.pop_back();
    } else if (!name.empty() && name != ".") {
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace

bool FileOperation::NeedsDescriptor() const {
  return kind == Kind::kOpen || kind == Kind::kCreate || kind == Kind::kList ||
         kind == Kind::kLock || kind == Kind::kAllocate || kind == Kind::kSyncDirectory;
}

std::string FileOperation::ToString() const {
  constexpr std::array kNames = {
      "open",      "read",    "size",    "list",      "lock",           "inspect",
      "create",    "append",  "reserve", "overwrite", "allocate",       "sync",
      "rename to", "link to", "remove",  "mkdir",     "sync directory", "make private"};
  return absl::StrFormat("%s %s", kNames.at(static_cast<size_t>(kind)), path);
}

// A file or a directory.
struct SimulatedFileSystem::Node {
  using Entries = std::map<std::string, std::shared_ptr<Node>, std::less<>>;
  struct Extent {
    size_t begin = 0;
    size_t end = 0;
  };

  struct HeldRange {
    const ControlFile* holder = nullptr;
    bool exclusive = false;
    LockRange range = {};
  };

  static std::shared_ptr<Node> NewDirectory() {
    auto node = std::make_shared<Node>();
    node->is_directory = true;
    return node;
  }

  // A change is atomic. It maps each name to its new node, or to null to remove it.
  static void Apply(const Entries& change, Entries& target) {
    for (const auto& [name, node] : change) {
      if (node) {
        target[name] = node;
      } else {
        target.erase(name);
      }
    }
  }

  void Change(Entries change) {
    Apply(change, entries);
    unsynced_changes.push_back(std::move(change));
  }

  // A file with several names counts once for each.
  uint64_t UsedBytes() const {
    uint64_t bytes = written.size() + allocated;
    for (const auto& [name, node] : entries) bytes += node->UsedBytes();
    return bytes;
  }

  bool is_directory = false;
  bool is_private = false;
  bool directory_locked = false;
  std::vector<HeldRange> locks;
  uint64_t allocated = 0;

  // A file is `written`, then zeros up to `size`.
  std::string written;
  size_t size = 0;
  size_t durable_size = 0;
  size_t dirty_from = 0;          // The bytes of `written` that the next Sync covers.
  std::vector<Extent> abandoned;  // Those that a failed Sync covered.

  Entries entries;
  Entries durable_entries;
  std::vector<Entries> unsynced_changes;
};

struct SimulatedFileSystem::Location {
  std::shared_ptr<Node> directory;
  std::string name;
  std::shared_ptr<Node> node;  // Null if the directory has no such name.
};

// Copies a tree, keeping its hard links, either as it is or as a power cut leaves it.
class SimulatedFileSystem::Copier {
 public:
  explicit Copier(std::optional<uint64_t> power_cut_seed) {
    // Seeds that differ in one bit must not begin alike, so they are mixed first.
    if (power_cut_seed) random_.emplace(((*power_cut_seed + 1) * 0x9E3779B97F4A7C15) >> 33);
  }

  std::shared_ptr<Node> Copy(const std::shared_ptr<Node>& original) {
    if (!original) return nullptr;
    std::shared_ptr<Node>& copy = copies_[original.get()];
    if (copy) return copy;
    copy = std::make_shared<Node>(*original);
    copy->directory_locked = false;
    copy->locks.clear();
    if (random_) {
      ForgetChanges(*copy);
      ForgetBlocks(*copy);
    }
    CopyChildren(copy->entries);
    CopyChildren(copy->durable_entries);
    for (Node::Entries& change : copy->unsynced_changes) CopyChildren(change);
    return copy;
  }

 private:
  void CopyChildren(Node::Entries& entries) {
    for (auto& [name, node] : entries) node = Copy(node);
  }

  size_t Below(size_t bound) { return ((*random_)() >> 8) % bound; }

  template <typename T, size_t kCount>
  T OneOf(const std::array<T, kCount>& choices) {
    return choices.at(Below(kCount));
  }

  // The extremes find most faults, and fair coins would almost never reach them.
  size_t PickLossPercent() { return OneOf(std::array<size_t, 5>{0, 10, 50, 50, 100}); }

  void ForgetChanges(Node& directory) {
    if (directory.unsynced_changes.empty()) return;
    const size_t loss_percent = PickLossPercent();
    for (const Node::Entries& change : std::exchange(directory.unsynced_changes, {})) {
      if (Below(100) >= loss_percent) Node::Apply(change, directory.durable_entries);
    }
    directory.entries = directory.durable_entries;
  }

  void ForgetBlocks(Node& file) {
    std::vector<Node::Extent> at_risk = std::exchange(file.abandoned, {});
    at_risk.push_back({.begin = file.dirty_from, .end = file.written.size()});
    // Blocks far smaller than a disk's tear the short records of a test.
    const size_t block_bytes = OneOf(std::array<size_t, 4>{8, 64, 512, 4096});
    const size_t loss_percent = PickLossPercent();
    const bool garbage = Below(4) == 0;
    for (const Node::Extent& extent : at_risk) {
      bool lost = false;
      for (size_t i = extent.begin; i < extent.end; ++i) {
        if (i == extent.begin || i % block_bytes == 0) lost = Below(100) < loss_percent;
        if (lost) file.written[i] = garbage ? static_cast<char>(Below(256)) : '\0';
      }
    }
    const size_t least = file.durable_size;
    const size_t partial = least + Below(std::max(least, file.written.size()) - least + 1);
    file.size = OneOf(std::array{least, partial, file.size, file.size});
    file.written.resize(std::min(file.written.size(), file.size));
    file.durable_size = file.size;
    file.dirty_from = file.written.size();
  }

  std::optional<std::minstd_rand> random_;
  std::map<const Node*, std::shared_ptr<Node>> copies_;
};

Fault SimulatedFileSystem::Ask(const FileOperation& operation) const {
  const AllocationFaults::Exemption exemption;
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Interceptor> interceptor = interceptor_;
  lock.unlock();
  const Fault fault = interceptor ? (*interceptor)(operation) : Fault::kNone;
  return fault == Fault::kSkipped && !operation.Syncs() ? Fault::kNone : fault;
}

template <typename Effect>
auto SimulatedFileSystem::Perform(const FileOperation& operation, Effect effect)
    -> decltype(effect()) {
  const AllocationFaults::Exemption exemption;
  const Fault fault = Ask(operation);
  if (!TakesEffect(fault)) return StatusOf(fault, operation.path);
  std::unique_lock lock(mutex_);
  if (operation.NeedsDescriptor() && open_descriptors_ >= descriptor_limit_) {
    return StatusOf(Fault::kNoDescriptors, operation.path);
  }
  auto result = effect();
  lock.unlock();  // Closing a file that `result` holds takes the mutex.
  if (fault == Fault::kLateIoError) return StatusOf(fault, operation.path);
  return result;
}

// Made with the mutex held, and destroyed without.
class SimulatedFileSystem::Descriptor {
 public:
  Descriptor(SimulatedFileSystem& owner, std::shared_ptr<Node> node, std::string path)
      : owner_(owner.shared_from_this()), node_(std::move(node)), path_(std::move(path)) {
    ++owner_->open_descriptors_;
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    const std::scoped_lock lock(owner_->mutex_);
    --owner_->open_descriptors_;
  }

 protected:
  SimulatedFileSystem& owner() const { return *owner_; }
  Node& node() const { return *node_; }
  const std::string& path() const { return path_; }

 private:
  std::shared_ptr<SimulatedFileSystem> owner_;
  std::shared_ptr<Node> node_;
  std::string path_;
};

class SimulatedFileSystem::Reader final : public ReadableFile, private Descriptor {
 public:
  using Descriptor::Descriptor;

  absl::StatusOr<size_t> ReadAt(uint64_t offset, std::span<char> buffer) const override {
    return owner().Perform(
        {Kind::kRead, path(), offset, buffer.size()}, [&]() -> absl::StatusOr<size_t> {
          const Node& file = node();
          const size_t count = offset < file.size ? std::min(buffer.size(), file.size - offset) : 0;
          const size_t copied =
              offset < file.written.size() ? file.written.copy(buffer.data(), count, offset) : 0;
          std::ranges::fill(buffer.subspan(copied, count - copied), '\0');
          return count;
        });
  }

  absl::StatusOr<uint64_t> Size() const override {
    return owner().Perform({Kind::kSize, path()}, [&]() -> absl::StatusOr<uint64_t> {
      return node().size + node().allocated;
    });
  }
};

class SimulatedFileSystem::Writer final : public WritableFile, private Descriptor {
 public:
  using Descriptor::Descriptor;

  absl::Status Append(std::string_view bytes) override {
    const AllocationFaults::Exemption exemption;
    Fault fault = owner().Ask({Kind::kAppend, path()});
    size_t count = TakesEffect(fault) ? bytes.size() : 0;
    if (fault == Fault::kShortWrite) count = bytes.size() / 2;
    const std::scoped_lock lock(owner().mutex_);
    if (count > owner().Room()) {
      fault = Fault::kDiskFull;
      count = owner().Room();
    }
    Node& file = node();
    file.written.append(bytes.substr(0, count));
    file.size = std::max(file.size, file.written.size());
    return StatusOf(fault, path());
  }

  absl::Status Sync() override {
    const AllocationFaults::Exemption exemption;
    const Fault fault = owner().Ask({Kind::kSync, path()});
    if (fault == Fault::kSkipped) return absl::OkStatus();
    const std::scoped_lock lock(owner().mutex_);
    Node& file = node();
    if (TakesEffect(fault)) {
      file.durable_size = file.size;
    } else {
      file.abandoned.push_back({.begin = file.dirty_from, .end = file.written.size()});
    }
    file.dirty_from = file.written.size();
    return StatusOf(fault, path());
  }

  void Reserve(uint64_t size) override {
    if (!TakesEffect(owner().Ask({Kind::kReserve, path()}))) return;
    const std::scoped_lock lock(owner().mutex_);
    node().size = std::max(node().size, size);
  }
};

class SimulatedFileSystem::DirectoryLock final : public FileLock, private Descriptor {
 public:
  using Descriptor::Descriptor;

  ~DirectoryLock() override {
    const std::scoped_lock lock(owner().mutex_);
    node().directory_locked = false;
  }
};

class SimulatedFileSystem::Control final : public ControlFile, private Descriptor {
 public:
  Control(SimulatedFileSystem& owner, std::shared_ptr<Node> node, std::string path, Mode mode)
      : Descriptor(owner, std::move(node), std::move(path)), exclusive_(mode == Mode::kWrite) {}

  ~Control() override {
    const std::scoped_lock lock(owner().mutex_);
    std::erase_if(node().locks,
                  [this](const Node::HeldRange& held) { return held.holder == this; });
  }

  absl::Status Lock(LockRange range) override {
    return owner().Perform({Kind::kInspect, path()}, [&] {
      if (Conflicts(range, exclusive_))
        return Error(absl::StatusCode::kFailedPrecondition, path(), "Locked");
      node().locks.push_back({this, exclusive_, range});
      return absl::OkStatus();
    });
  }

  absl::Status Unlock(LockRange range) override {
    return owner().Perform({Kind::kInspect, path()}, [&] {
      std::vector<Node::HeldRange> kept;
      for (const Node::HeldRange& held : node().locks) {
        if (held.holder != this || !Overlap(held.range, range)) {
          kept.push_back(held);
          continue;
        }
        for (const LockRange rest :
             {LockRange{held.range.start, range.start}, LockRange{range.end, held.range.end}}) {
          if (rest.start < rest.end) kept.push_back({this, exclusive_, rest});
        }
      }
      node().locks = std::move(kept);
      return absl::OkStatus();
    });
  }

  absl::StatusOr<bool> IsLocked(LockRange range) const override {
    return owner().Perform({Kind::kInspect, path()}, [&]() -> absl::StatusOr<bool> {
      return Conflicts(range, /*exclusive=*/true);
    });
  }

  absl::Status Overwrite(std::string_view bytes) override {
    return owner().Perform({Kind::kOverwrite, path()}, [&] {
      Node& file = node();
      if (bytes.size() - std::min(bytes.size(), file.written.size()) > owner().Room()) {
        return StatusOf(Fault::kDiskFull, path());
      }
      file.written.replace(0, bytes.size(), bytes);
      file.size = std::max(file.size, file.written.size());
      file.dirty_from = 0;
      return absl::OkStatus();
    });
  }

 private:
  static bool Overlap(LockRange a, LockRange b) { return a.start < b.end && b.start < a.end; }

  bool Conflicts(LockRange range, bool exclusive) const {
    return std::ranges::any_of(node().locks, [&](const Node::HeldRange& held) {
      return held.holder != this && (exclusive || held.exclusive) && Overlap(held.range, range);
    });
  }

  const bool exclusive_;
};

SimulatedFileSystem::SimulatedFileSystem(std::shared_ptr<Node> root) : root_(std::move(root)) {}

std::shared_ptr<SimulatedFileSystem> SimulatedFileSystem::New() {
  return std::shared_ptr<SimulatedFileSystem>(new SimulatedFileSystem(Node::NewDirectory()));
}

void SimulatedFileSystem::Intercept(Interceptor interceptor) {
  auto shared = interceptor ? std::make_shared<const Interceptor>(std::move(interceptor)) : nullptr;
  const std::scoped_lock lock(mutex_);
  interceptor_.swap(shared);
}

void SimulatedFileSystem::SetCapacity(std::optional<uint64_t> bytes) {
  const std::scoped_lock lock(mutex_);
  capacity_ = bytes;
}

void SimulatedFileSystem::SetDescriptorLimit(size_t limit) {
  const std::scoped_lock lock(mutex_);
  descriptor_limit_ = limit;
}

void SimulatedFileSystem::IgnoreDirectoryLocks() {
  const std::scoped_lock lock(mutex_);
  ignores_directory_locks_ = true;
}

std::shared_ptr<SimulatedFileSystem> SimulatedFileSystem::AfterProcessDeath() const {
  std::shared_ptr<SimulatedFileSystem> copy = New();
  const std::scoped_lock lock(mutex_);
  copy->root_ = Copier(std::nullopt).Copy(root_);
  return copy;
}

std::shared_ptr<SimulatedFileSystem> SimulatedFileSystem::AfterPowerCut(uint64_t seed) const {
  std::shared_ptr<SimulatedFileSystem> copy = New();
  const std::scoped_lock lock(mutex_);
  copy->root_ = Copier(seed).Copy(root_);
  return copy;
}

std::map<std::string, std::string> SimulatedFileSystem::Files(const std::string& directory) const {
  std::map<std::string, std::string> files;
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<Node> parent = Find(directory);
  if (!parent) return files;
  for (const auto& [name, node] : parent->entries) {
    if (!node->is_directory) (files[name] = node->written).resize(node->size);
  }
  return files;
}

void SimulatedFileSystem::Replace(const std::string& path, std::optional<std::string> contents) {
  std::shared_ptr<Node> file;
  if (contents) {
    file = std::make_shared<Node>();
    file->size = file->durable_size = file->dirty_from = contents->size();
    file->written = *std::move(contents);
  }
  const std::scoped_lock lock(mutex_);
  const Location location = Locate(path).value();
  const Node::Entries change = {{location.name, file}};
  Node::Apply(change, location.directory->entries);
  Node::Apply(change, location.directory->durable_entries);
  for (Node::Entries& older : location.directory->unsynced_changes) older.erase(location.name);
}

uint64_t SimulatedFileSystem::UsedBytes() const {
  const std::scoped_lock lock(mutex_);
  return root_->UsedBytes();
}

size_t SimulatedFileSystem::OpenDescriptors() const {
  const std::scoped_lock lock(mutex_);
  return open_descriptors_;
}

std::shared_ptr<SimulatedFileSystem::Node> SimulatedFileSystem::Find(std::string_view path) const {
  std::shared_ptr<Node> node = root_;
  for (const std::string_view name : Components(path)) {
    const auto entry = node->entries.find(name);
    if (entry == node->entries.end()) return nullptr;
    node = entry->second;
  }
  return node;
}

absl::StatusOr<std::shared_ptr<SimulatedFileSystem::Node>> SimulatedFileSystem::FindDirectory(
    std::string_view path) const {
  std::shared_ptr<Node> node = Find(path);
  if (!node) return Missing(path);
  if (node->is_directory) return node;
  return Error(absl::StatusCode::kFailedPrecondition, path, "Not a directory");
}

absl::StatusOr<SimulatedFileSystem::Location> SimulatedFileSystem::Locate(
    std::string_view path) const {
  const std::vector<std::string_view> names = Components(path);
  if (names.empty()) return Error(absl::StatusCode::kAlreadyExists, path, "File exists");
  absl::StatusOr<std::shared_ptr<Node>> directory = FindDirectory(std::string(path) + "/..");
  if (!directory.ok()) return directory.status();
  return Location{*std::move(directory), std::string(names.back()), Find(path)};
}

absl::StatusOr<std::shared_ptr<SimulatedFileSystem::Node>> SimulatedFileSystem::FindOrAdd(
    std::string_view path) {
  if (std::shared_ptr<Node> file = Find(path)) return file;
  auto file = std::make_shared<Node>();
  if (absl::Status added = Add(path, file); !added.ok()) return added;
  return file;
}

uint64_t SimulatedFileSystem::Room() const {
  constexpr uint64_t kPlenty = uint64_t{1} << 40;
  return capacity_ ? *capacity_ - std::min(*capacity_, root_->UsedBytes()) : kPlenty;
}

absl::Status SimulatedFileSystem::Add(std::string_view path, std::shared_ptr<Node> node) {
  const absl::StatusOr<Location> location = Locate(path);
  if (!location.ok()) return location.status();
  if (location->node) return Error(absl::StatusCode::kAlreadyExists, path, "File exists");
  location->directory->Change({{location->name, std::move(node)}});
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<ReadableFile>> SimulatedFileSystem::Open(const std::string& path) {
  return Perform({Kind::kOpen, path}, [&]() -> absl::StatusOr<std::unique_ptr<ReadableFile>> {
    std::shared_ptr<Node> file = Find(path);
    if (!file) return Missing(path);
    return std::make_unique<Reader>(*this, std::move(file), path);
  });
}

absl::StatusOr<std::unique_ptr<WritableFile>> SimulatedFileSystem::Create(const std::string& path) {
  return Perform({Kind::kCreate, path}, [&]() -> absl::StatusOr<std::unique_ptr<WritableFile>> {
    auto file = std::make_shared<Node>();
    if (absl::Status added = Add(path, file); !added.ok()) return added;
    return std::make_unique<Writer>(*this, std::move(file), path);
  });
}

absl::Status SimulatedFileSystem::Rename(const std::string& from, const std::string& to) {
  return Perform({Kind::kRename, to}, [&] {
    const absl::StatusOr<Location> source = Locate(from);
    if (!source.ok() || !source->node) return Missing(from);
    const absl::StatusOr<Location> target = Locate(to);
    if (!target.ok()) return target.status();
    if (source->directory == target->directory) {
      target->directory->Change({{target->name, source->node}, {source->name, nullptr}});
    } else {
      target->directory->Change({{target->name, source->node}});
      source->directory->Change({{source->name, nullptr}});
    }
    return absl::OkStatus();
  });
}

absl::Status SimulatedFileSystem::Link(const std::string& from, const std::string& to) {
  return Perform({Kind::kLink, to}, [&] {
    std::shared_ptr<Node> file = Find(from);
    return file ? Add(to, std::move(file)) : Missing(from);
  });
}

absl::Status SimulatedFileSystem::Remove(const std::string& path) {
  return Perform({Kind::kRemove, path}, [&] {
    const absl::StatusOr<Location> location = Locate(path);
    if (!location.ok() || !location->node) return Missing(path);
    if (location->node->is_directory) {
      return Error(absl::StatusCode::kUnavailable, path, "Is a directory");
    }
    location->directory->Change({{location->name, nullptr}});
    return absl::OkStatus();
  });
}

absl::Status SimulatedFileSystem::CreateDirectory(const std::string& path) {
  return Perform({Kind::kCreateDirectory, path}, [&] { return Add(path, Node::NewDirectory()); });
}

absl::StatusOr<std::vector<std::string>> SimulatedFileSystem::List(const std::string& path) {
  return Perform({Kind::kList, path}, [&]() -> absl::StatusOr<std::vector<std::string>> {
    const absl::StatusOr<std::shared_ptr<Node>> directory = FindDirectory(path);
    if (!directory.ok()) return directory.status();
    std::vector<std::string> names;
    for (const auto& [name, node] : (*directory)->entries) names.push_back(name);
    std::ranges::reverse(names);  // Callers may not count on an order.
    return names;
  });
}

absl::Status SimulatedFileSystem::SyncDirectory(const std::string& path) {
  return Perform({Kind::kSyncDirectory, path}, [&] {
    const absl::StatusOr<std::shared_ptr<Node>> directory = FindDirectory(path);
    if (!directory.ok()) return directory.status();
    (*directory)->durable_entries = (*directory)->entries;
    (*directory)->unsynced_changes.clear();
    return absl::OkStatus();
  });
}

absl::StatusOr<std::unique_ptr<FileLock>> SimulatedFileSystem::LockDirectory(
    const std::string& path) {
  return Perform({Kind::kLock, path}, [&]() -> absl::StatusOr<std::unique_ptr<FileLock>> {
    std::shared_ptr<Node> node = Find(path);
    if (!node) return Missing(path);
    if (std::exchange(node->directory_locked, true) && !ignores_directory_locks_) {
      return Error(absl::StatusCode::kFailedPrecondition, path, "Locked");
    }
    return std::make_unique<DirectoryLock>(*this, std::move(node), path);
  });
}

absl::StatusOr<std::unique_ptr<ControlFile>> SimulatedFileSystem::OpenControl(
    const std::string& path, ControlFile::Mode mode) {
  return Perform({Kind::kLock, path}, [&]() -> absl::StatusOr<std::unique_ptr<ControlFile>> {
    if (mode == ControlFile::Mode::kRead && !Find(path)) return Missing(path);
    absl::StatusOr<std::shared_ptr<Node>> file = FindOrAdd(path);
    if (!file.ok()) return file.status();
    return std::make_unique<Control>(*this, *std::move(file), path, mode);
  });
}

absl::Status SimulatedFileSystem::Allocate(const std::string& path, uint64_t size) {
  return Perform({Kind::kAllocate, path}, [&] {
    const absl::StatusOr<std::shared_ptr<Node>> file = FindOrAdd(path);
    if (!file.ok()) return file.status();
    uint64_t& allocated = (*file)->allocated;
    allocated = std::min(size, allocated + Room());
    return StatusOf(allocated < size ? Fault::kDiskFull : Fault::kNone, path);
  });
}

absl::StatusOr<uint64_t> SimulatedFileSystem::FreeBytes(const std::string& path) {
  return Perform({Kind::kInspect, path}, [&]() -> absl::StatusOr<uint64_t> { return Room(); });
}

absl::StatusOr<bool> SimulatedFileSystem::IsPublic(const std::string& path) {
  return Perform({Kind::kInspect, path}, [&]() -> absl::StatusOr<bool> {
    std::string prefix;
    for (const std::string_view name : Components(path)) {
      const std::shared_ptr<Node> node = Find(prefix.append("/").append(name));
      if (!node) return Missing(path);
      if (node->is_private) return false;
    }
    return true;
  });
}

absl::Status SimulatedFileSystem::MakePrivate(const std::string& path) {
  return Perform({Kind::kMakePrivate, path}, [&] {
    const std::shared_ptr<Node> node = Find(path);
    if (!node) return Missing(path);
    node->is_private = true;
    return absl::OkStatus();
  });
}

size_t SimulatedFileSystem::DescriptorLimit() {
  const std::scoped_lock lock(mutex_);
  return descriptor_limit_;
}

}  // namespace widetable::test
