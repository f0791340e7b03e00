#include "inputs/table/utf8.h"

#include <simdutf.h>

#include <cstring>
#include <utility>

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
    throw Error(ErrorKind::invalid_input, "The text is not valid UTF-16. Save it as UTF-8.");
  }
  return text;
}

}  // namespace

std::string Utf8Stream::convert(std::string_view piece, bool last) {
  pending_ += piece;
  if (source_ == Source::unknown) {
    if (pending_.size() < 4 && !last) return {};
    read_mark();
  }
  return source_ == Source::utf8 ? std::exchange(pending_, {}) : convert_utf16(last);
}

void Utf8Stream::read_mark() {
  const auto encoding = marked_encoding(pending_);
  if (encoding == simdutf::UTF32_LE || encoding == simdutf::UTF32_BE) {
    throw Error(ErrorKind::invalid_input, "The text is UTF-32. Save it as UTF-8.");
  }
  source_ = Source::utf8;
  if (encoding == simdutf::UTF16_LE) source_ = Source::utf16_little;
  if (encoding == simdutf::UTF16_BE) source_ = Source::utf16_big;
  pending_.erase(0, simdutf::BOM::bom_byte_size(encoding));
}

std::string Utf8Stream::convert_utf16(bool last) {
  std::u16string units(pending_.size() / 2, u'\0');
  std::memcpy(units.data(), pending_.data(), 2 * units.size());
  if (source_ == Source::utf16_big) {
    simdutf::change_endianness_utf16(units.data(), units.size(), units.data());
  }
  if (!last) units.resize(simdutf::trim_partial_utf16(units.data(), units.size()));
  pending_.erase(0, 2 * units.size());
  if (last && !pending_.empty()) {
    throw Error(ErrorKind::invalid_input, "The UTF-16 text ends inside a character.");
  }
  return from_utf16(units);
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
  if (encoding == simdutf::UTF8) return without_utf8_mark(bytes);
  if (encoding != simdutf::unspecified && encoding != simdutf::UTF32_BE) {
    return storage = Utf8Stream().convert(bytes, true);
  }
  const auto name = lower_case(charset);
  if (name.starts_with("utf-16")) {
    Utf8Stream stream;
    stream.convert(name == "utf-16be" ? "\xFE\xFF" : "\xFF\xFE", false);
    return storage = stream.convert(bytes, true);
  }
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
