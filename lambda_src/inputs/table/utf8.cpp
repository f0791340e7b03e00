#include "inputs/table/utf8.h"

#include <simdutf.h>

#include <cstring>

#include "core/ascii.h"
#include "core/error.h"

namespace torchcdk {
namespace {

using namespace std::string_view_literals;

simdutf::encoding_type marked_encoding(std::string_view bytes) {
  return simdutf::BOM::check_bom(bytes.data(), bytes.size());
}

std::string from_utf16(std::u16string_view units) {
  std::string text(simdutf::utf8_length_from_utf16(units.data(), units.size()), '\0');
  if (simdutf::convert_utf16_to_utf8(units.data(), units.size(), text.data()) != text.size()) {
    throw invalid_input("The text is not valid UTF-16. Save it as UTF-8.");
  }
  return text;
}

std::string from_utf16_bytes(std::string_view bytes, bool big_endian) {
  if (bytes.size() % 2 != 0) throw invalid_input("The UTF-16 text ends inside a character.");
  std::u16string units(bytes.size() / 2, u'\0');
  std::memcpy(units.data(), bytes.data(), bytes.size());
  if (big_endian) simdutf::change_endianness_utf16(units.data(), units.size(), units.data());
  return from_utf16(units);
}

}  // namespace

std::string_view by_its_mark(std::string_view bytes, std::string& storage) {
  const auto encoding = marked_encoding(bytes);
  if (encoding == simdutf::UTF32_LE || encoding == simdutf::UTF32_BE) {
    throw invalid_input("The text is UTF-32. Save it as UTF-8.");
  }
  bytes.remove_prefix(simdutf::BOM::bom_byte_size(encoding));
  if (encoding != simdutf::UTF16_LE && encoding != simdutf::UTF16_BE) return bytes;
  return storage = from_utf16_bytes(bytes, encoding == simdutf::UTF16_BE);
}

std::string_view without_utf8_mark(std::string_view text) {
  return text.substr(marked_encoding(text) == simdutf::UTF8 ? 3 : 0);
}

// simdutf has only Latin-1, and iconv's tables are files that Lambda's image may lack.
std::string from_windows_1252(std::string_view bytes) {
  constexpr auto from_0x80 = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ"sv;
  static_assert(from_0x80.size() == 32);
  std::u16string units;
  for (const unsigned char byte : bytes) {
    units += byte >= 0x80 && byte < 0xA0 ? from_0x80[byte - 0x80] : char16_t{byte};
  }
  return from_utf16(units);
}

std::string_view as_utf8(std::string_view bytes, std::string_view charset, std::string& storage) {
  const auto encoding = marked_encoding(bytes);
  if (encoding != simdutf::unspecified && encoding != simdutf::UTF32_BE) {
    return by_its_mark(bytes, storage);
  }
  const auto name = lower_case(charset);
  if (name.starts_with("utf-16")) return storage = from_utf16_bytes(bytes, name == "utf-16be");
  // Some clients name Latin-1 whatever they send, and a gateway may have converted the text.
  if (name.empty() || name == "utf-8" || simdutf::validate_utf8(bytes.data(), bytes.size())) {
    return bytes;
  }
  if (name == "iso-8859-1" || name == "latin1" || name == "windows-1252") {
    return storage = from_windows_1252(bytes);
  }
  throw Error(ErrorKind::unsupported_media_type, "The body's charset is not read. Send UTF-8.");
}

}  // namespace torchcdk
