#pragma once

#include <string>

namespace reelsmith {

/// Python's html.unescape(): HTML5's named and numeric character references, with or without the semicolon.
std::u32string unescapeHtml(std::u32string_view text);

/// ftfy's unescape_html(): only references that end in a semicolon, but also names that have been put in
/// capitals, such as &NTILDE;.
std::u32string unescapeTerminatedHtml(std::u32string_view text);

/// HTML5 reads the C1 controls, U+0080 to U+009F, as Windows-1252 has them. Any other code stays.
char32_t fromC1Control(char32_t code);

}  // namespace reelsmith
