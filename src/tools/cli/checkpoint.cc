#include "tools/cli/checkpoint.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "widetable/text.h"

namespace widetable::cli {
namespace {

constexpr char kFormatLine[] = "widetable checkpoint 1";

std::string Escape(std::string_view bytes) { return EscapeBytes(bytes, " "); }

}  // namespace

Checkpoint::Checkpoint(std::filesystem::path path, std::string_view from, std::string_view to)
    : path_(std::move(path)), title_(absl::StrCat("copy ", Escape(from), " ", Escape(to))) {}

absl::StatusOr<std::optional<std::vector<RowRange>>> Checkpoint::Load() const {
  std::ifstream file(path_);
  if (!file) {
    if (errno == ENOENT) return std::nullopt;
    return SystemError("read");
  }
  std::string line;
  if (std::getline(file, line) && line != kFormatLine) {
    return Failure(
        "%s is no checkpoint that this version of widetable reads, but begins %s; upgrade, or pass "
        "--checkpoints DIR",
        InQuotes(path_.string()), InQuotes(line));
  }
  if (std::getline(file, line) && line != title_) {
    return Failure("%s is not of this copy, but of %s; delete it, or pass --checkpoints DIR",
                   InQuotes(path_.string()), InQuotes(line));
  }
  std::vector<RowRange> ranges;
  while (std::getline(file, line)) {
    if (line == "end") return ranges;
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    if (words.size() != 3 || words[0] != "rows") break;
    const std::string start = UnescapeBytes(words[1]);
    ranges.push_back(words[2].empty() ? RowRange::StartingAt(start)
                                      : RowRange::RightOpen(start, UnescapeBytes(words[2])));
  }
  return Failure("%s is damaged; delete it and the destination's table, and copy again",
                 InQuotes(path_.string()));
}

absl::Status Checkpoint::Save(const std::vector<RowRange>& ranges) const {
  std::string text = absl::StrCat(kFormatLine, "\n", title_, "\n");
  for (const RowRange& range : ranges) {
    absl::StrAppend(&text, "rows ", Escape(range.start()), " ", Escape(range.end().value_or("")),
                    "\n");
  }
  text += "end\n";
  // It holds row keys, so only its owner may read it, even if an older draft was left behind.
  const std::string draft = path_.string() + ".new";
  unlink(draft.c_str());
  const int descriptor =
      open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) return SystemError("write");
  std::FILE* file = fdopen(descriptor, "w");
  if (file == nullptr) {
    close(descriptor);
    return SystemError("write");
  }
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
                       std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  const bool closed = std::fclose(file) == 0;
  if (!written || !closed || std::rename(draft.c_str(), path_.c_str()) != 0) {
    return SystemError("write");
  }
  return absl::OkStatus();
}

absl::Status Checkpoint::Remove() const {
  return unlink(path_.c_str()) == 0 || errno == ENOENT ? absl::OkStatus() : SystemError("delete");
}

absl::Status Checkpoint::SystemError(std::string_view verb) const {
  const std::string cause = std::generic_category().message(errno);
  return Failure("cannot %s the checkpoint %s: %s; --checkpoints DIR chooses its place", verb,
                 InQuotes(path_.string()), cause);
}

}  // namespace widetable::cli
