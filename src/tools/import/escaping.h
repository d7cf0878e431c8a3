// The one way in which bytes are made safe to show, beneath text.h and export.h.
#ifndef WIDETABLE_TOOLS_IMPORT_ESCAPING_H_
#define WIDETABLE_TOOLS_IMPORT_ESCAPING_H_

#include <string>
#include <string_view>

namespace widetable::internal {

// What bytes hold, from the most harmless.
enum class TextKind : unsigned char {
  kPrintable,  // UTF-8 that a terminal only shows.
  kControl,    // UTF-8 with characters that a terminal acts on.
  kBinary,
};

TextKind ClassifyText(std::string_view bytes);

// `bytes` in quotes, escaped, and cut short if it is long: for a message.
std::string Quoted(std::string_view bytes);

// What a spreadsheet may be given for `bytes`, before any CSV quoting, and its inverse.
std::string ToSpreadsheetText(std::string_view bytes);
std::string FromSpreadsheetText(std::string_view text);

// Without the spaces and tabs at its ends.
std::string_view TrimSpaces(std::string_view text);

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_ESCAPING_H_
