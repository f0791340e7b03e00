#pragma once

#include <string>
#include <string_view>

namespace torchcdk {

/// A text as UTF-8 with no byte order mark. A mark tells UTF-16; other bytes pass unchecked. The
/// result views `bytes` or `storage`. Throws `invalid_input` for UTF-32 and broken UTF-16.
std::string_view by_its_mark(std::string_view bytes, std::string& storage);

std::string_view without_utf8_mark(std::string_view text);

/// Reads the bytes as Windows-1252, which is also what "ISO-8859-1" means on the web.
std::string from_windows_1252(std::string_view bytes);

/// A whole text as UTF-8, going by its mark and then by `charset`, which may be empty.
/// The result views `bytes` or `storage`.
std::string_view as_utf8(std::string_view bytes, std::string_view charset, std::string& storage);

}  // namespace torchcdk
